/*
 * duplicates.h
 *		Finding the copies of a position among a join's build rows, so that it can do without most.
 *
 * The build's ids must be distinct. A row's rank is its index in the order of the ids.
 */
#ifndef GPUJOIN_ENGINE_JOBS_DUPLICATES_H
#define GPUJOIN_ENGINE_JOBS_DUPLICATES_H

#include "engine/cpu/sort.h"
#include "engine/join/join.h"

/* A row among those with the same group and position. */
typedef struct GjCopy
{
	uint32_t earlier; /* how many of the copies have a smaller id */
	uint32_t second;  /* the rank of the second copy by id, unless earlier is 0 */
} GjCopy;

/* Whether a sample shows so many duplicates that it pays to keep only kept of each position. */
extern bool gj_copies_abound(GjRun *run, const GjJoin *join, int64_t kept);

/* Each returns an array by rank in memory of the run, or NULL if the run has stopped. */
extern GjSortItem *gj_sort_by_id(GjRun *run, const GjJoin *join);
extern GjCopy *gj_find_copies(GjRun *run, const GjJoin *join, const GjSortItem *by_id);

/* The id of an item of gj_sort_by_id(). */
static inline int64_t
gj_sorted_id(GjSortItem item)
{
	return (int64_t) (item.key ^ (uint64_t) 1 << 63);
}

/*
 * For a kNN join with many duplicates: narrows the build to the k + 1 smallest ids of each
 * position. The join must have no key but the id. Returns false if the run has stopped.
 */
extern bool gj_drop_surplus_duplicates(GjRun *run, GjJoin *join);

#endif
