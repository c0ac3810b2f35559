/*
 * byte_sort.h
 *		Sorting strings of bytes, on several threads.
 */
#ifndef GPUJOIN_ENGINE_JOBS_IDS_BYTE_SORT_H
#define GPUJOIN_ENGINE_JOBS_IDS_BYTE_SORT_H

#include "common/sorted_ids.h"
#include "engine/cpu/sort.h"

typedef struct GjString
{
	const uint8_t *start; /* of its header */
	GjKeyTag tag;
} GjString;

/*
 * Returns items whose rows are the strings' indexes, in the order of their bytes' weights, or NULL
 * if the run has stopped. The order is only a guess: among very many strings that are nearly equal,
 * some may be left unsorted.
 */
extern GjSortItem *gj_sort_strings(GjRun *run, int threads, const GjString *strings, int64_t count,
								   const uint8_t *weights);

#endif
