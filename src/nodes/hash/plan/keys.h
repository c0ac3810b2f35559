/*
 * keys.h
 *		Finding the equalities of a join that the engine can match on.
 */
#ifndef GPUJOIN_NODES_HASH_PLAN_KEYS_H
#define GPUJOIN_NODES_HASH_PLAN_KEYS_H

#include "spellings/recognize.h"

typedef struct GjHashKeys
{
	List *parts[GJ_SIDE_COUNT]; /* each side's expressions, for ../exec/key.h */
	List *widths;               /* the bytes of each part, as integers */
	List *equalities;           /* the clauses that they come from */
	List *rechecks;             /* those of them that equal keys do not prove */
	List *others;               /* the other clauses, in their order */
} GjHashKeys;

/* Sorts clauses into keys and others; those in barred are never keys. False if none is a key. */
extern bool gj_recognize_hash_keys(const GjJoinSides *sides, List *clauses, List *barred,
								   GjHashKeys *keys);

#endif
