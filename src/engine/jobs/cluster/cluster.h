/*
 * cluster.h
 *		DBSCAN.
 */
#ifndef GPUJOIN_ENGINE_JOBS_CLUSTER_CLUSTER_H
#define GPUJOIN_ENGINE_JOBS_CLUSTER_CLUSTER_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/*
 * Executes a GJ_JOB_CLUSTERS on the build rows of a self-join, whose ids are distinct and which it
 * overwrites, and on the rows that can meet nothing.
 */
extern void gj_cluster(GjRun *run, const GjSpec *spec, const GjJoin *self_join,
					   const GjRows *unplaced);

#endif
