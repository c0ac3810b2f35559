/*
 * sort.h
 *		Sorting row numbers by integer keys, on several threads.
 */
#ifndef GPUJOIN_ENGINE_CPU_SORT_H
#define GPUJOIN_ENGINE_CPU_SORT_H

#include <string.h>

#include "engine/runtime/run.h"

typedef struct GjSortItem
{
	uint64_t key;
	uint32_t minor; /* orders equal keys */
	uint32_t row;
} GjSortItem;

/* Sorts by key, then minor. Returns false, leaving the items in any state, if the run stopped. */
extern bool gj_sort(GjRun *run, int threads, GjSortItem *items, int64_t count);

/* An integer that orders as the float does, and the way back. */
static inline uint32_t
gj_float_to_minor(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits >> 31 ? ~bits : bits | 1u << 31;
}

static inline float
gj_minor_to_float(uint32_t minor)
{
	uint32_t bits = minor >> 31 ? minor ^ 1u << 31 : ~minor;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

#endif
