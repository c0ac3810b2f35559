/*
 * links.h
 *		A worker's part in a join for links, which needs no pair that is connected already.
 */
#ifndef GPUJOIN_ENGINE_CPU_LINKS_H
#define GPUJOIN_ENGINE_CPU_LINKS_H

#include "engine/cpu/worker.h"

/* Makes GjCpuProbe.forest, with each row in a set of its own. NULL if the run has stopped. */
extern GjParent *gj_links_forest(const GjCpuProbe *cpu_probe);

/*
 * Narrows a range of build rows to its first stretch that is worth filtering, which may be empty.
 * The rows before that are connected to all the picks, and those after it are still to be done.
 */
extern void gj_links_narrow(const GjWorker *worker, GjPicks picks, int64_t *begin, int64_t *end);

/* Moves the doubts that could still connect something to the front, and returns how many. */
extern int gj_links_sift(const GjCpuProbe *cpu_probe, GjDoubt *doubts, int count);

/* Connects the pairs that are within eps, and returns those that were not connected before. */
extern void gj_links_accept(GjWorker *worker, const GjDoubt *doubts, const double *distances,
							int count);

#endif
