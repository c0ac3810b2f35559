/*
 * partition.c
 *		Counts the build rows in each bin of the hash, and picks the bins that the GPU gets.
 *
 * The counts are exact, so a key with more rows than the GPU can hold is simply left out.
 */
#include "engine/hash/partition.h"

#include <string.h>

typedef struct Census
{
	const GjHashLayout *layout;
	uint32_t (*counts)[GJ_HASH_BINS]; /* by thread */
} Census;

static void
count_rows(void *context, int thread, const uint32_t *record, int count)
{
	const Census *census = context;
	const GjHashLayout *layout = census->layout;

	for (int i = 0; i < count; i++, record += layout->record_words[GJ_SIDE_BUILD])
		census->counts[thread][gj_key_hash(record, layout->key_words) % GJ_HASH_BINS]++;
}

static GjPartition
largest_window(const uint32_t *counts, int64_t most_rows)
{
	GjPartition window = {0};
	GjPartition best = {0};

	for (uint32_t bin = 0; bin < GJ_HASH_BINS; bin++)
	{
		window.rows += counts[bin];
		for (window.bins++; window.rows > most_rows; window.bins--)
			window.rows -= counts[window.first++];
		if (window.rows > best.rows || (window.rows == best.rows && window.bins > best.bins))
			best = window;
	}
	return best;
}

bool
gj_partition_choose(const GjHashScan *build, int64_t most_rows, GjPartition *partition)
{
	size_t bytes = sizeof(uint32_t) * GJ_HASH_BINS * build->threads;
	Census census = {build->layout, NULL};

	*partition = (GjPartition){0, GJ_HASH_BINS, build->rows->count};
	if (partition->rows <= most_rows)
		return true;
	if ((census.counts = gj_run_alloc(build->run, bytes)) == NULL)
		return false;
	memset(census.counts, 0, bytes);
	gj_hash_scan(build, count_rows, &census);
	for (int thread = 1; thread < build->threads; thread++)
		for (uint32_t bin = 0; bin < GJ_HASH_BINS; bin++)
			census.counts[0][bin] += census.counts[thread][bin];
	*partition = largest_window(census.counts[0], most_rows);
	gj_run_free(build->run, census.counts);
	return !gj_run_stopped(build->run);
}
