/*
 * ranks.h
 *		Replacing the ids and groups that are not integers by their ranks.
 */
#ifndef GPUJOIN_TABLES_RANKS_H
#define GPUJOIN_TABLES_RANKS_H

#include "tables/id_map.h"
#include "tables/read.h"

/*
 * Ranks the keys in a job's buffers, which "reads" have filled, and writes the ranks into
 * them. Fills in "ids", in id_memory, whose job it is. Raises an error if an id repeats.
 */
extern void gj_rank_keys(GjKeyMemory *id_memory, const GjSpec *spec, const GjSource *sources,
						 const GjTableRead reads[GJ_SIDE_COUNT], GjRankedIds ids[GJ_SIDE_COUNT]);

#endif
