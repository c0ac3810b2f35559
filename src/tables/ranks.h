/*
 * ranks.h
 *		Replacing the ids and groups that are not integers by their ranks.
 */
#ifndef GPUJOIN_TABLES_RANKS_H
#define GPUJOIN_TABLES_RANKS_H

#include "tables/id_map.h"

/*
 * Ranks the keys in a job's buffers, which hold records[side] records, and writes the ranks into
 * them. Fills in "ids", in id_memory, whose job it is. Raises an error if an id repeats.
 */
extern void gj_rank_keys(GjKeyMemory *id_memory, const GjSpec *spec, const GjSource *sources,
						 const int64 records[GJ_SIDE_COUNT], GjRankedIds ids[GJ_SIDE_COUNT]);

#endif
