/*
 * spill.h
 *		The temporary files in which a store goes on once it has no more memory.
 *
 * A file has one writer, and is read only after gj_spill_seal(). A place in a file is a handle that
 * has GJ_SPILLED set, which no pointer has. Adding a number of bytes to a place gives a later one.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SPILL_H
#define GPUJOIN_NODES_SHARED_EXEC_SPILL_H

#include "storage/sharedfileset.h"

#define GJ_SPILLED ((int64) 1 << 62)

/* Where a parallel query's files are. They go when its segment does. */
typedef struct GjSpillFolder
{
	SharedFileSet files;
	dsm_handle segment;
} GjSpillFolder;

typedef struct GjSpill GjSpill;

extern void gj_spill_folder_init(GjSpillFolder *folder, dsm_segment *segment);

/* Without a folder, the files are for this process alone. */
extern GjSpill *gj_spill_begin(MemoryContext context, GjSpillFolder *folder);

/* Closes the files, which deletes them unless they are in a folder. It frees no buffer. */
extern void gj_spill_end(GjSpill *spill);

/* Returns the first place of a new file. Nobody else may use the number. */
extern int64 gj_spill_create(GjSpill *spill, int number);

/* The place must be the end of its file. */
extern void gj_spill_append(GjSpill *spill, int64 place, void *data, size_t bytes);

/* Lets every process read what this one has written. */
extern void gj_spill_seal(GjSpill *spill);

/* Returns false if the place is the end of its file and may be, and otherwise reads it all. */
extern bool gj_spill_read(GjSpill *spill, int64 place, void *data, size_t bytes, bool may_be_end);

/* Aligned space for one row, until the next call. */
extern void *gj_spill_buffer(GjSpill *spill, size_t bytes);

#endif
