/*
 * directory.h
 *		Finding candidates in the quantile directory.
 */
#ifndef GPUJOIN_ENGINE_CPU_DIRECTORY_H
#define GPUJOIN_ENGINE_CPU_DIRECTORY_H

#include "engine/cpu/worker.h"

/* Matches the worker's tile. */
extern void gj_directory_match(GjWorker *worker);

/* Matches the picked rows with their group. */
extern void gj_directory_nearest(GjWorker *worker, GjPicks picks, GjNode group);

#endif
