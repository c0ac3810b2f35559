/*
 * spill.c
 *		Numbered BufFiles, so that temp_tablespaces and temp_file_limit apply as they do to a sort.
 *
 * They are read and not mapped, because a disk's error in a mapping is a SIGBUS, which would
 * restart the database.
 */
#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "nodes/pg_list.h"
#include "storage/buffile.h"

#include "nodes/shared/exec/spill.h"
#include "support/ensure.h"

/* A handle has an offset of up to 256 TB, and above it a file's number, below 16,384. */
#define OFFSET_BITS 48

struct GjSpill
{
	MemoryContext context;
	GjSpillFolder *folder;
	List *files;    /* by number, with NULL for one that is not open here */
	List *unsealed; /* those that this process is writing */
	void *buffer;
	size_t buffer_bytes;
};

void
gj_spill_folder_init(GjSpillFolder *folder, dsm_segment *segment)
{
	SharedFileSetInit(&folder->files, segment);
	folder->segment = dsm_segment_handle(segment);
}

GjSpill *
gj_spill_begin(MemoryContext context, GjSpillFolder *folder)
{
	GjSpill *spill = MemoryContextAlloc(context, sizeof(GjSpill));

	*spill = (GjSpill){.context = context, .folder = folder};

	/* The last process to detach deletes the files, and after an error that may be a worker. */
	if (folder != NULL && IsParallelWorker())
		SharedFileSetAttach(&folder->files, dsm_find_mapping(folder->segment));
	return spill;
}

void
gj_spill_end(GjSpill *spill)
{
	ListCell *cell;

	foreach (cell, spill->files)
		if (lfirst(cell) != NULL)
			BufFileClose(lfirst(cell));
}

static void
open_file(GjSpill *spill, int number, bool create)
{
	MemoryContext outer = MemoryContextSwitchTo(spill->context);
	char *name = psprintf("%d", number);
	BufFile *file = spill->folder == NULL ? BufFileCreateTemp(false)
					: create              ? BufFileCreateFileSet(&spill->folder->files.fs, name)
							 : BufFileOpenFileSet(&spill->folder->files.fs, name, O_RDONLY, false);

	while (list_length(spill->files) <= number)
		spill->files = lappend(spill->files, NULL);
	lfirst(list_nth_cell(spill->files, number)) = file;
	if (create && spill->folder != NULL)
		spill->unsealed = lappend(spill->unsealed, file);
	MemoryContextSwitchTo(outer);
}

static BufFile *
file_of(GjSpill *spill, int64 handle)
{
	int number = (int) ((handle & ~GJ_SPILLED) >> OFFSET_BITS);

	Assert(handle & GJ_SPILLED);
	if (number >= list_length(spill->files) || list_nth(spill->files, number) == NULL)
		open_file(spill, number, false);
	return list_nth(spill->files, number);
}

int64
gj_spill_create(GjSpill *spill, int number)
{
	GJ_ENSURE(number < GJ_SPILLED >> OFFSET_BITS);
	open_file(spill, number, true);
	return GJ_SPILLED | (int64) number << OFFSET_BITS;
}

void
gj_spill_append(GjSpill *spill, int64 handle, void *data, size_t bytes)
{
	BufFileWrite(file_of(spill, handle), data, bytes);
}

void
gj_spill_seal(GjSpill *spill)
{
	ListCell *cell;

	foreach (cell, spill->unsealed)
		BufFileExportFileSet(lfirst(cell));
	spill->unsealed = NIL;
}

bool
gj_spill_read(GjSpill *spill, int64 handle, void *data, size_t bytes, bool may_be_end)
{
	BufFile *file = file_of(spill, handle);
	bool found = BufFileSeek(file, 0, handle & (((int64) 1 << OFFSET_BITS) - 1), SEEK_SET) == 0;
	size_t got = found ? BufFileRead(file, data, bytes) : 0;

	if (got != bytes && !(found && got == 0 && may_be_end))
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("could not read a row of the join from its temporary file"),
				errdetail("It had %zu of %zu bytes.", got, bytes));
	return got == bytes;
}

void *
gj_spill_buffer(GjSpill *spill, size_t bytes)
{
	if (bytes > spill->buffer_bytes)
	{
		if (spill->buffer != NULL)
			pfree(spill->buffer);
		spill->buffer = MemoryContextAllocHuge(spill->context, bytes);
		spill->buffer_bytes = bytes;
	}
	return spill->buffer;
}
