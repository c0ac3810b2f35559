/*
 * rows.c
 *		Making sets of rows.
 */
#include "engine/join/rows.h"

#include "engine/runtime/parallel.h"

typedef struct Selection
{
	const GjRows *source;
	size_t stride;
	GjRecordTest test;
	const void *context;
	int32_t *kept; /* by chunk */
} Selection;

bool
gj_rows_init(GjRun *run, GjRows *rows, int32_t chunks)
{
	*rows = (GjRows){.chunks = gj_run_alloc(run, chunks * sizeof(GjChunk))};
	return rows->chunks != NULL;
}

/* Appends count records of a chunk to rows, from skipped bytes into the chunk. */
static void
append_part(GjRows *rows, const GjChunk *chunk, size_t skipped, int32_t count)
{
	if (count > 0)
		rows->chunks[rows->chunk_count++] =
			(GjChunk){chunk->buffer, chunk->records + skipped, rows->count, count};
	rows->count += count;
}

void
gj_rows_append(GjRows *rows, GjBuffer *buffer, int32_t count)
{
	append_part(rows, &(GjChunk){.buffer = buffer, .records = buffer->memory}, 0, count);
}

bool
gj_rows_slice(GjRun *run, const GjRows *rows, size_t stride, int64_t begin, int64_t end,
			  GjRows *slice)
{
	int32_t first = gj_rows_chunk(rows, begin);
	int32_t last = gj_rows_chunk(rows, end - 1);

	if (!gj_rows_init(run, slice, last - first + 1))
		return false;
	for (const GjChunk *chunk = &rows->chunks[first]; chunk <= &rows->chunks[last]; chunk++)
	{
		int64_t from = begin > chunk->first ? begin - chunk->first : 0;
		int64_t to = end - chunk->first < chunk->count ? end - chunk->first : chunk->count;

		append_part(slice, chunk, from * stride, (int32_t) (to - from));
	}
	return true;
}

static void
swap_records(uint64_t *a, uint64_t *b, size_t stride)
{
	for (size_t word = 0; word < stride / sizeof(uint64_t); word++)
	{
		uint64_t held = a[word];

		a[word] = b[word];
		b[word] = held;
	}
}

static void
select_in_chunks(void *context, int thread, int64_t begin, int64_t end)
{
	const Selection *selection = context;
	size_t stride = selection->stride;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		const GjChunk *chunk = &selection->source->chunks[i];
		char *records = chunk->records;
		int32_t kept = 0;

		gj_gpu_forget_upload(chunk->buffer);
		for (int32_t row = 0; row < chunk->count; row++)
			if (selection->test(selection->context, records + row * stride))
				swap_records((uint64_t *) (records + kept++ * stride),
							 (uint64_t *) (records + row * stride), stride);
		selection->kept[i] = kept;
	}
}

bool
gj_rows_select(GjRun *run, const GjJoin *join, GjRows *rows, GjRecordTest test, const void *context)
{
	GjRows source = *rows;
	Selection selection = {&source, join->stride, test, context,
						   gj_run_alloc(run, source.chunk_count * sizeof(int32_t))};

	if (selection.kept == NULL || !gj_rows_init(run, rows, source.chunk_count) ||
		!gj_parallel_for(run, join->threads, source.chunk_count, 1, select_in_chunks, &selection))
		return false;
	for (int32_t i = 0; i < source.chunk_count; i++)
		append_part(rows, &source.chunks[i], 0, selection.kept[i]);
	return true;
}

bool
gj_rows_split(GjRun *run, const GjJoin *join, GjRows *rows, GjRows *rest, GjRecordTest test,
			  const void *context)
{
	GjRows all = *rows;

	if (!gj_rows_init(run, rest, all.chunk_count) ||
		!gj_rows_select(run, join, rows, test, context))
		return false;
	for (int32_t i = 0, front = 0; i < all.chunk_count; i++)
	{
		const GjChunk *chunk = &all.chunks[i];
		int32_t kept = front < rows->chunk_count && rows->chunks[front].records == chunk->records
						   ? rows->chunks[front++].count
						   : 0;

		append_part(rest, chunk, kept * join->stride, chunk->count - kept);
	}
	return true;
}
