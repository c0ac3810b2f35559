/*
 * device_index.h
 *		An index that one device holds whole, for one job.
 */
#ifndef GPUJOIN_ENGINE_MATCH_DEVICE_INDEX_H
#define GPUJOIN_ENGINE_MATCH_DEVICE_INDEX_H

#include "engine/plan/plan.h"

typedef struct GjDeviceIndex GjDeviceIndex;

/*
 * Indexes the build side of estimates->join, on the CPU or on GPU number gpu. The estimates are
 * needed only during the call, but the run that made them must outlast the index. Returns NULL if
 * the run has stopped.
 */
extern GjDeviceIndex *gj_device_index_build(GjRun *run, const GjEstimates *estimates,
											GjChoice choice, int gpu);

/*
 * Matches the join's probe side against the index. Any number of probes may run at once, and join
 * may differ from the build's in probe, k, threads, relation and symmetric.
 */
extern void gj_device_index_probe(GjRun *run, GjDeviceIndex *index, const GjJoin *join);

/*
 * Probes with the join that was indexed. If the method passes kNN rows on, the CPU helps the GPU,
 * unless building its tree would take longer than patience seconds.
 */
extern void gj_device_index_probe_all(GjDeviceIndex *index, const GjEstimates *estimates,
									  double patience);

/* index may be NULL. */
extern void gj_device_index_free(GjDeviceIndex *index);

#endif
