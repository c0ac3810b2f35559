/*
 * ids.h
 *		Hashing ids, and finding one that repeats.
 */
#ifndef GPUJOIN_ENGINE_JOIN_IDS_H
#define GPUJOIN_ENGINE_JOIN_IDS_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

typedef struct GjIdSource
{
	const GjRows *rows;
	size_t stride;
} GjIdSource;

/* A bijection in which every bit affects every other, with the constants of SplitMix64. */
GJ_INLINE uint64_t
gj_id_hash(int64_t id)
{
	uint64_t bits = (uint64_t) id + 0x9e3779b97f4a7c15u;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
	return bits ^ bits >> 31;
}

/* Whether any id occurs twice in the sources together. If so, *repeated is the smallest. */
extern bool gj_ids_find_repeat(GjRun *run, int threads, const GjIdSource *sources, int count,
							   int64_t *repeated);

#endif
