/*
 * rows.c
 *		Making sets of rows.
 */
#include "engine/rows.h"

#include "engine/parallel.h"

typedef struct Selection
{
	const GjRows *source;
	size_t stride;
	GjIdTest test;
	const void *context;
	int32_t *kept; /* by chunk */
} Selection;

bool
gj_rows_init(GjRun *run, GjRows *rows, int32_t chunks)
{
	*rows = (GjRows){.chunks = gj_run_alloc(run, chunks * sizeof(GjChunk))};
	return rows->chunks != NULL;
}

void
gj_rows_append(GjRows *rows, GjBuffer *buffer, int32_t count)
{
	if (count > 0)
		rows->chunks[rows->chunk_count++] = (GjChunk){buffer, rows->count, count};
	rows->count += count;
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
		char *records = chunk->buffer->memory;
		int32_t kept = 0;

		for (int32_t row = 0; row < chunk->count; row++)
			if (selection->test(selection->context, gj_record_id(records + row * stride)))
				swap_records((uint64_t *) (records + kept++ * stride),
							 (uint64_t *) (records + row * stride), stride);
		selection->kept[i] = kept;
	}
}

bool
gj_rows_select(GjRun *run, const GjJoin *join, GjRows *rows, GjIdTest test, const void *context)
{
	GjRows source = *rows;
	Selection selection = {&source, join->stride, test, context,
						   gj_run_alloc(run, source.chunk_count * sizeof(int32_t))};

	if (selection.kept == NULL || !gj_rows_init(run, rows, source.chunk_count) ||
		!gj_parallel_for(run, join->threads, source.chunk_count, 1, select_in_chunks, &selection))
		return false;
	for (int32_t i = 0; i < source.chunk_count; i++)
		gj_rows_append(rows, source.chunks[i].buffer, selection.kept[i]);
	return true;
}

bool
gj_rows_split(GjRun *run, const GjJoin *join, GjRows *rows, GjRows *rest, GjIdTest test,
			  const void *context)
{
	GjRows all = *rows;
	GjBuffer *backs = gj_run_alloc(run, all.chunk_count * sizeof(GjBuffer));

	if (backs == NULL || !gj_rows_init(run, rest, all.chunk_count) ||
		!gj_rows_select(run, join, rows, test, context))
		return false;
	for (int32_t i = 0, front = 0; i < all.chunk_count; i++)
	{
		const GjChunk *chunk = &all.chunks[i];
		int32_t kept = front < rows->chunk_count && rows->chunks[front].buffer == chunk->buffer
						   ? rows->chunks[front++].count
						   : 0;

		/* Only a whole buffer can be pinned, so a part says that it is. A copy works either way. */
		backs[i] =
			(GjBuffer){.memory = chunk->buffer->memory + kept * join->stride, .pinned = true};
		gj_rows_append(rest, &backs[i], chunk->count - kept);
	}
	return true;
}
