/*
 * ids.c
 *		Finds a repeated id: with a byte for each value if the ids are close together, as serials
 *		and ranks are, and otherwise with a hash table.
 */
#include "engine/join/ids.h"

#include <pthread.h>
#include <stdatomic.h>

#include "engine/runtime/parallel.h"

#define GRAIN 32768

/* A byte for each value is used up to this many values a row, which the hash table would take. */
#define MAX_RANGE_PER_ROW 16

typedef struct Search
{
	const GjIdSource *source;
	atomic_uchar *seen;      /* by id - min */
	_Atomic uint64_t *slots; /* id - min + 1, or 0 if empty */
	uint64_t slot_mask;
	atomic_bool seen_last; /* for the one id whose id - min + 1 wraps to 0 */
	char *table;           /* the memory of seen or of slots, whichever is in use */

	pthread_mutex_t lock;
	int64_t min;
	int64_t max;
	bool found;
	int64_t repeated;
} Search;

/* Steps through consecutive rows without searching for each one's chunk. */
typedef struct Cursor
{
	const GjChunk *chunk;
	size_t stride;
} Cursor;

static Cursor
cursor_at(const GjIdSource *source, int64_t row)
{
	return (Cursor){&source->rows->chunks[gj_rows_chunk(source->rows, row)], source->stride};
}

static int64_t
id_at(Cursor *cursor, int64_t row)
{
	if (row == cursor->chunk->first + cursor->chunk->count)
		cursor->chunk++;
	return gj_record_id(cursor->chunk->records +
						(size_t) (row - cursor->chunk->first) * cursor->stride);
}

static void
widen_range(void *context, int thread, int64_t begin, int64_t end)
{
	Search *search = context;
	Cursor cursor = cursor_at(search->source, begin);
	int64_t min = INT64_MAX;
	int64_t max = INT64_MIN;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		int64_t id = id_at(&cursor, row);

		min = id < min ? id : min;
		max = id > max ? id : max;
	}
	pthread_mutex_lock(&search->lock);
	search->min = min < search->min ? min : search->min;
	search->max = max > search->max ? max : search->max;
	pthread_mutex_unlock(&search->lock);
}

static void
clear_table(void *context, int thread, int64_t begin, int64_t end)
{
	(void) thread;
	memset(((Search *) context)->table + begin, 0, end - begin);
}

/* Returns whether the id was there already. */
static bool
insert(Search *search, int64_t id)
{
	uint64_t offset = (uint64_t) id - (uint64_t) search->min;

	if (search->seen != NULL)
		return atomic_exchange_explicit(&search->seen[offset], 1, memory_order_relaxed) != 0;
	if (offset == UINT64_MAX)
		return atomic_exchange(&search->seen_last, true);
	for (uint64_t slot = gj_id_hash(id);; slot++)
	{
		uint64_t held = 0;

		if (atomic_compare_exchange_strong(&search->slots[slot & search->slot_mask], &held,
										   offset + 1))
			return false;
		if (held == offset + 1)
			return true;
	}
}

static void
insert_ids(void *context, int thread, int64_t begin, int64_t end)
{
	Search *search = context;
	Cursor cursor = cursor_at(search->source, begin);
	int64_t smallest = INT64_MAX;
	bool found = false;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		int64_t id = id_at(&cursor, row);

		if (insert(search, id))
		{
			found = true;
			smallest = id < smallest ? id : smallest;
		}
	}
	pthread_mutex_lock(&search->lock);
	search->found |= found;
	search->repeated = smallest < search->repeated ? smallest : search->repeated;
	pthread_mutex_unlock(&search->lock);
}

static bool
visit(GjRun *run, int threads, Search *search, const GjIdSource *sources, int count,
	  GjLoopBody body)
{
	for (search->source = sources; search->source < sources + count; search->source++)
		gj_parallel_for(run, threads, search->source->rows->count, GRAIN, body, search);
	return !gj_run_stopped(run);
}

bool
gj_ids_find_repeat(GjRun *run, int threads, const GjIdSource *sources, int count, int64_t *repeated)
{
	Search search = {
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.min = INT64_MAX,
		.max = INT64_MIN,
		.repeated = INT64_MAX,
	};
	uint64_t rows = 0;
	uint64_t slots = 2;
	uint64_t range;
	size_t bytes;
	bool close_together;

	for (int i = 0; i < count; i++)
		rows += sources[i].rows->count;
	if (rows < 2 || !visit(run, threads, &search, sources, count, widen_range))
		return false;

	range = (uint64_t) search.max - (uint64_t) search.min;
	close_together = range < rows * MAX_RANGE_PER_ROW;
	while (slots < rows + rows / 3 + 1)
		slots *= 2;
	assert(slots > rows);
	bytes = close_together ? range + 1 : slots * sizeof(uint64_t);
	search.table = gj_run_alloc(run, bytes);
	search.seen = close_together ? (atomic_uchar *) search.table : NULL;
	search.slots = (_Atomic uint64_t *) search.table;
	search.slot_mask = slots - 1;

	if (search.table != NULL &&
		gj_parallel_for(run, threads, (int64_t) bytes, 2 << 20, clear_table, &search))
		visit(run, threads, &search, sources, count, insert_ids);
	gj_run_free(run, search.table);
	*repeated = search.repeated;
	return search.found;
}
