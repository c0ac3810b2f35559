/*
 * cost.h
 *		What the GPU would save a hash join.
 *
 * The link's rate was measured. The other figures are estimates.
 */
#ifndef GPUJOIN_ENGINE_HASH_COST_H
#define GPUJOIN_ENGINE_HASH_COST_H

#include <math.h>

#include "engine/hash/scan.h"

#define GJ_HASH_LINK_BYTES_PER_SECOND 50e9
#define GJ_HASH_GPU_SETUP_SECONDS 1e-3

/* For a row, on one thread, when the table is in the cache and when it is not. */
#define GJ_HASH_CACHE_BYTES 4e6
#define GJ_HASH_CACHED_SECONDS 12e-9
#define GJ_HASH_UNCACHED_SECONDS 40e-9

/* Against a probe row. It clears two slots, and takes one with an atomic operation. */
#define GJ_HASH_BUILD_ROW_WEIGHT 2

/* In seconds, which may be negative. The readers are taken to need half of the CPU. */
static inline double
gj_hash_gpu_saving(const GjHashScan *build, double probe_rows)
{
	const GjHashLayout *layout = build->layout;
	double build_rows = (double) build->rows->count;
	double table_bytes = 2 * build_rows * layout->slot_words * sizeof(uint32_t);
	double link_bytes = sizeof(uint32_t) * (build_rows * layout->record_words[GJ_SIDE_BUILD] +
											probe_rows * layout->record_words[GJ_SIDE_PROBE]);
	double on_one_thread =
		(GJ_HASH_BUILD_ROW_WEIGHT * build_rows + probe_rows) *
		(table_bytes <= GJ_HASH_CACHE_BYTES ? GJ_HASH_CACHED_SECONDS : GJ_HASH_UNCACHED_SECONDS);

	return on_one_thread / fmax(build->threads / 2.0, 1) - GJ_HASH_GPU_SETUP_SECONDS -
		   link_bytes / GJ_HASH_LINK_BYTES_PER_SECOND;
}

#endif
