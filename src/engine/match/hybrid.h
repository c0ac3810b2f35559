/*
 * hybrid.h
 *		A kNN join on the GPU, with CPU threads beside it.
 */
#ifndef GPUJOIN_ENGINE_MATCH_HYBRID_H
#define GPUJOIN_ENGINE_MATCH_HYBRID_H

#include "engine/gpu/gpu.h"

/* The CPU builds a tree by tree_plan, and joins in once it has. With NULL the GPU works alone. */
extern void gj_hybrid_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join,
							  const GjPlan *tree_plan);

#endif
