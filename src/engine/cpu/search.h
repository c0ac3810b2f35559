/*
 * search.h
 *		Finding the nearest a row at a time, in a k-d tree.
 */
#ifndef GPUJOIN_CPU_SEARCH_H
#define GPUJOIN_CPU_SEARCH_H

#include "engine/cpu/worker.h"

/* Matches the picked rows with their group. */
extern void gj_search_nearest(GjWorker *worker, GjPicks picks, GjNode group);

#endif
