/*
 * keys.h
 *		Finding the equalities of a join that the engine can match on.
 */
#ifndef GPUJOIN_NODES_HASH_PLAN_KEYS_H
#define GPUJOIN_NODES_HASH_PLAN_KEYS_H

#include "spellings/recognize.h"

typedef struct GjHashKeys
{
	List *parts[GJ_SIDE_COUNT]; /* expressions, for executor/hash/key.h */
	List *widths;               /* integers, likewise */
	List *equalities;           /* the clauses that they come from */
	List *rechecks;             /* those of them that equal keys do not prove */
	List *others;               /* the other clauses, in their order */
} GjHashKeys;

/* Takes bare clauses. Returns false if none is an equality of one side with the other. */
extern bool gj_recognize_hash_keys(const GjJoinSides *sides, List *clauses, List *barred,
								   GjHashKeys *keys);

#endif
