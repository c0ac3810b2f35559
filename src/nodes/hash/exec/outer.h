/*
 * outer.h
 *		The block of outer rows of a GpuHashJoin.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_OUTER_H
#define GPUJOIN_NODES_HASH_EXEC_OUTER_H

#include "nodes/hash/exec/state.h"

/* Reads the next block of outer rows and sends their keys. Returns false if there is no row. */
extern bool gj_hash_fill_block(GjHashJoinState *join);

/* Gives back the rows of an abandoned block that have had no match. */
extern void gj_hash_give_back_block(GjHashJoinState *join);

/* Frees the last block's memory. */
extern void gj_hash_release_block(GjJoinState *join_state);

/* Sends again each row whose k matches all failed the conditions. Returns false if none did. */
extern bool gj_hash_send_refused(GjHashJoinState *join);

/* Puts a row of the block in the scan tuple. */
static inline void
gj_hash_load_outer(GjHashJoinState *join, int32 row)
{
	const GjHashSide *kept = &join->sides[GJ_OUTER];
	const GjMatchSide *side = &join->join_state.sides[GJ_OUTER];
	size_t first = (size_t) row * kept->count;

	for (int i = 0; i < kept->count; i++)
	{
		side->values[kept->columns[i]] = join->outer.values[first + i];
		side->nulls[kept->columns[i]] = join->outer.nulls[first + i];
	}
}

#endif
