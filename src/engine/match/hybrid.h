/*
 * hybrid.h
 *		A kNN join on the GPU, with CPU threads beside it.
 */
#ifndef GPUJOIN_ENGINE_MATCH_HYBRID_H
#define GPUJOIN_ENGINE_MATCH_HYBRID_H

#include "engine/gpu/gpu.h"

/* Probes a GPU index. The CPU builds a tree by tree_plan, unless that is NULL, and then helps. */
extern void gj_hybrid_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join,
							  const GjPlan *tree_plan);

#endif
