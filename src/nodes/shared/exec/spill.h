/*
 * spill.h
 *		The temporary files in which a store goes on once it has no more memory.
 *
 * A file has one writer, and is read only after gj_spill_seal(). A handle with GJ_SPILLED set names
 * a file and an offset in it, so adding a number of bytes to it gives the handle of a later byte.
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

/* Makes an empty set of files in context. If folder is NULL, only this process can read them. */
extern GjSpill *gj_spill_begin(MemoryContext context, GjSpillFolder *folder);

/* Closes the files, which deletes them unless they are in a folder. It frees no buffer. */
extern void gj_spill_end(GjSpill *spill);

/* Creates a file with a number that no other process uses. Returns the handle of its start. */
extern int64 gj_spill_create(GjSpill *spill, int number);

/* Writes bytes of data at handle, which must be the end of its file. */
extern void gj_spill_append(GjSpill *spill, int64 handle, void *data, size_t bytes);

/* Lets every process read what this one has written. */
extern void gj_spill_seal(GjSpill *spill);

/* Reads bytes into data. At the file's end it returns false if may_be_end, and else fails. */
extern bool gj_spill_read(GjSpill *spill, int64 handle, void *data, size_t bytes, bool may_be_end);

/* Aligned space for one row, until the next call. */
extern void *gj_spill_buffer(GjSpill *spill, size_t bytes);

#endif
