/*
 * probe.c
 *		Probes the hash table on CPU threads, for pairs or for totals.
 */
#include "engine/hash/cpu.h"
#include "engine/runtime/parallel.h"
#include "engine/runtime/writer.h"

typedef struct Worker
{
	_Alignas(64) int64_t rows;
	int64_t pairs;
	GjWriter writer;
	GjTotals *totals;
} Worker;

typedef struct Probe
{
	const GjHashScan *scan;
	const GjHashTable *table;
	uint32_t most_per_row;
	GjTotalsPool *pool;
	Worker workers[GJ_MAX_THREADS];
} Probe;

/* Rows of the join on their way to a worker's totals. */
typedef struct Pending
{
	int count;
	GjJoinedRow rows[GJ_HASH_BATCH];
} Pending;

/* Finds the slots of some probe records, and prefetches the build rows that they match. */
static void
look_up(const Probe *probe, Worker *worker, const uint32_t *records, int count, GjHashBatch *batch)
{
	gj_hash_look_up(probe->scan, probe->table, records, count, batch);
	for (int i = 0; probe->table->runs != NULL && i < batch->count; i++)
		__builtin_prefetch(gj_slot_rows(probe->scan->layout, probe->table, batch->slots[i]));
	worker->rows += batch->count;
}

/* Writes the pairs of a batch. Inlined for each width of build id. */
GJ_INLINE void
write_pairs(const Probe *probe, Worker *worker, const GjHashBatch *batch, int id_words)
{
	const GjHashLayout *layout = probe->scan->layout;
	int64_t capacity = gj_run_batch_rows(probe->scan->run);
	GjWriter *writer = &worker->writer;

	for (int i = 0; i < batch->count; i++)
	{
		const uint32_t *id = gj_slot_rows(layout, probe->table, batch->slots[i]);
		uint32_t left = gj_slot_matches(batch->slots[i], probe->most_per_row);

		for (worker->pairs += left; left > 0; left--, id += id_words)
		{
			uint32_t *pair;

			if (writer->buffer == NULL && (writer->buffer = gj_run_acquire(writer->run)) == NULL)
				return;
			pair = (uint32_t *) writer->buffer->memory + writer->rows * (1 + id_words);
			pair[0] = batch->records[i][layout->key_words];
			gj_copy_words(pair + 1, id, id_words);
			if (++writer->rows == capacity)
				gj_writer_finish(writer);
		}
	}
}

static void
match_pairs(void *context, int thread, const uint32_t *records, int count)
{
	Probe *probe = context;
	Worker *worker = &probe->workers[thread];
	GjHashBatch batch;

	look_up(probe, worker, records, count, &batch);
	if (probe->scan->layout->payload_words == 0)
		write_pairs(probe, worker, &batch, 0);
	else if (probe->scan->layout->payload_words == 1)
		write_pairs(probe, worker, &batch, 1);
	else
		write_pairs(probe, worker, &batch, 2);
}

static void
add_pending(const Probe *probe, const Worker *worker, Pending *pending)
{
	if (pending->count > 0)
		gj_totals_add(probe->scan->run, worker->totals, pending->rows, pending->count);
	pending->count = 0;
}

static void
match_totals(void *context, int thread, const uint32_t *records, int count)
{
	Probe *probe = context;
	const GjHashLayout *layout = probe->scan->layout;
	Worker *worker = &probe->workers[thread];
	GjHashBatch batch;
	Pending direct;
	Pending deferred;

	if (worker->totals == NULL && (worker->totals = gj_totals_take(probe->pool)) == NULL)
		return;
	look_up(probe, worker, records, count, &batch);
	direct.count = deferred.count = 0;
	for (int i = 0; i < batch.count; i++)
	{
		GjJoinedRow row;
		uint32_t rows = gj_join_row(layout, probe->table, batch.records[i], batch.slots[i], &row);
		Pending *pending = row.deferred_run != NULL ? &deferred : &direct;

		for (; rows > 0; rows--)
		{
			pending->rows[pending->count++] = row;
			if (pending->count == GJ_HASH_BATCH)
				add_pending(probe, worker, pending);
			if (rows > 1)
				row.build += layout->payload_words;
		}
	}
	add_pending(probe, worker, &direct);
	add_pending(probe, worker, &deferred);
}

static int64_t
run_workers(Probe *probe, GjScanBody body)
{
	const GjHashScan *scan = probe->scan;
	int64_t rows = 0;

	assert(scan->side == GJ_SIDE_PROBE && scan->threads <= GJ_MAX_THREADS);
	for (int i = 0; i < scan->threads; i++)
		probe->workers[i].writer = gj_writer(scan->run, scan->layout->result_bytes);
	gj_hash_scan(scan, body, probe);
	for (int i = 0; i < scan->threads; i++)
	{
		Worker *worker = &probe->workers[i];

		gj_writer_finish(&worker->writer);
		gj_totals_give_back(worker->totals);
		gj_run_count(scan->run, 0, 0, worker->pairs);
		rows += worker->rows;
	}
	return rows;
}

int64_t
gj_hash_cpu_pairs(const GjHashScan *probe, const GjHashTable *table, uint32_t most_per_row)
{
	return run_workers(&(Probe){.scan = probe, .table = table, .most_per_row = most_per_row},
					   match_pairs);
}

int64_t
gj_hash_cpu_fuse(const GjHashScan *probe, const GjHashTable *table, GjTotalsPool *pool)
{
	return run_workers(&(Probe){.scan = probe, .table = table, .pool = pool}, match_totals);
}
