/*
 * device_index.h
 *		An index that one device holds whole.
 */
#ifndef GPUJOIN_ENGINE_MATCH_DEVICE_INDEX_H
#define GPUJOIN_ENGINE_MATCH_DEVICE_INDEX_H

#include "engine/plan/plan.h"

typedef struct GjDeviceIndex GjDeviceIndex;

/*
 * Indexes the build side of the survey's join, on the CPU or on the GPU of this number. The survey
 * must outlast only the call, but its run the index. NULL if the run has stopped.
 */
extern GjDeviceIndex *gj_device_index_build(GjRun *run, const GjEstimates *estimates,
											GjChoice choice, int gpu);

/*
 * Any number may go on at once. join may differ from the build's in probe, k, threads, relation
 * and symmetric.
 */
extern void gj_device_index_probe(GjRun *run, GjDeviceIndex *index, const GjJoin *join);

/*
 * Probes with the survey's own join. A kNN grid on the GPU is helped by the CPU, unless that would
 * take longer than so many seconds to get ready.
 */
extern void gj_device_index_probe_all(GjDeviceIndex *index, const GjEstimates *estimates,
									  double patience);

/* Takes NULL. */
extern void gj_device_index_free(GjDeviceIndex *index);

#endif
