/*
 * searches.c
 *		Makes a batch of searches one join, and merges what the GPU and the CPU find for it.
 */
#include "engine/cache/state.h"
#include "engine/join/input.h"
#include "engine/runtime/ledger/ledger.h"

/* A batch's buffer has the probe rows in its first half, and the GPU's matches in the other. */
#define HALF_BYTES (GJ_BUFFER_BYTES / 2)

bool
gj_cache_batch_fits(const GjCache *cache, int64_t positions, int64_t k)
{
	return positions <= GJ_CACHE_BATCH && positions * cache->entries.stride <= HALF_BYTES &&
		   positions * (k + 1) * sizeof(GjCacheMatch) <= HALF_BYTES;
}

void
gj_cache_offer(const GjCacheBatch *batch, int64_t probe, int64_t number, double distance)
{
	const GjCacheEntries *entries = &batch->cache->entries;
	GjCacheMatch *heap = batch->nearest[probe];
	int64_t k = batch->join.k;
	int64_t at = 0;

	if (distance >= heap[0].distance)
		return;
	for (int64_t child; (child = 2 * at + 1) < k; at = child)
	{
		child += child + 1 < k && heap[child + 1].distance > heap[child].distance;
		if (distance >= heap[child].distance)
			break;
		heap[at] = heap[child];
	}
	heap[at] = (GjCacheMatch){
		entries->kinds[number] != GJ_ENTRY_DEAD ? entries->tids[number] : GJ_NO_TID, distance};
}

/* Makes a search's positions further probe rows, and its payload empty heaps for them. */
static bool
add_questions(GjCacheBatch *batch, const GjCacheSearch *search)
{
	GjFormat format = batch->join.format;
	GjChunk *chunk = batch->join.probe.chunks;
	size_t bytes = gj_position_bytes(format.element, format.dims);
	GjCacheMatch *matches = (GjCacheMatch *) search->payload;

	for (int64_t i = 0; i < search->count; i++)
	{
		char *record = chunk->records + chunk->count * batch->join.stride;
		char *position =
			memcpy(record + gj_position_offset(false), search->payload + i * bytes, bytes);

		if (gj_kind_of_length(gj_length_value(
				gj_entry_length(format.element, format.dims, position))) != GJ_ENTRY_PLAIN)
			return false;
		*(int64_t *) record = chunk->count;
		batch->nearest[chunk->count++] = matches + i * search->k;
	}
	for (int64_t i = 0; i < search->count * search->k; i++)
		matches[i] = (GjCacheMatch){GJ_NO_TID, INFINITY};
	batch->join.probe.count = chunk->count;
	return true;
}

static void
search_in(GjBuffer *buffer, GjCache *cache, GjCacheSearch *const *searches, int count)
{
	const GjSpec *spec = searches[0]->spec;
	GjCacheBatch batch = {cache, spec};
	GjChunk questions = {buffer, buffer->memory};

	/* A segment outlasts the session that has it built, and so takes none of its switches. */
	batch.join = gj_join_of(&(GjSpec){GJ_JOB_NEAREST, spec->metric, spec->element, .eps = INFINITY,
									  .cpu_threads = spec->cpu_threads});
	batch.join.format.dims = cache->entries.dims;
	batch.join.stride = cache->entries.stride;
	batch.join.build = cache->entries.rows;
	batch.join.probe = (GjRows){&questions, 1};
	batch.join.k = searches[0]->k;
	for (int i = 0; i < count; i++)
		if (!add_questions(&batch, searches[i]))
		{
			gj_run_fail(cache->run, GJ_ERROR_PROTOCOL, "A position is not usable.");
			return;
		}
	if (batch.join.build.count > 0)
		gj_cache_search_cpu(
			&batch, gj_cache_search_gpu(&batch, (GjCacheMatch *) (questions.records + HALF_BYTES)));
}

void
gj_cache_search(GjCache *cache, GjCacheSearch *const *searches, int count)
{
	GjBuffer *buffer = gj_cache_take_buffer(cache);

	if (buffer == NULL)
		return;
	search_in(buffer, cache, searches, count);
	gj_ledger_give_back(buffer);
}
