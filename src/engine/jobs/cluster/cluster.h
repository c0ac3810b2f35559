/*
 * cluster.h
 *		DBSCAN.
 */
#ifndef GPUJOIN_ENGINE_JOBS_CLUSTER_CLUSTER_H
#define GPUJOIN_ENGINE_JOBS_CLUSTER_CLUSTER_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/*
 * Executes a GJ_JOB_CLUSTERS on self_join's build rows, whose ids must be distinct and are
 * overwritten. unplaced has the rows that can meet nothing.
 */
extern void gj_cluster(GjRun *run, const GjSpec *spec, const GjJoin *self_join,
					   const GjRows *unplaced);

#endif
