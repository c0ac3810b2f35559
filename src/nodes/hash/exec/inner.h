/*
 * inner.h
 *		From an inner row to its id in the engine, and back.
 *
 * Only the columns that are used after matching are kept. If they are small enough, the id is an
 * odd number that holds them, which saves storing the row and a cache miss for each match. Any
 * other id is the handle of a stored row.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_INNER_H
#define GPUJOIN_NODES_HASH_EXEC_INNER_H

#include "nodes/hash/exec/state.h"

#define GJ_ID_BITS 64

/* GjMatchMethods.read_inner: sends the key and the id of each inner row of this process. */
extern void gj_hash_read_inner(GjJoinState *join_state);

static inline bool
gj_id_is_handle(int64 id)
{
	return (id & 1) == 0;
}

/* Puts the inner row with an id in the scan tuple. The first column is in an id's top bits. */
static inline void
gj_hash_load_inner(GjHashJoinState *join, int64 id)
{
	const GjHashSide *kept = &join->sides[GJ_INNER];
	const GjMatchSide *side = &join->join_state.sides[GJ_INNER];

	if (gj_id_is_handle(id))
	{
		gj_join_state_load(&join->join_state, GJ_INNER, id);
		return;
	}
	for (int i = 0; i < kept->count; i++)
	{
		side->values[kept->columns[i]] = (Datum) (id >> (GJ_ID_BITS - join->id_bits));
		side->nulls[kept->columns[i]] = false;
		id = (int64) ((uint64) id << join->id_bits);
	}
}

#endif
