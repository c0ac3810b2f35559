/*
 * cluster.h
 *		DBSCAN.
 */
#ifndef GPUJOIN_CLUSTER_H
#define GPUJOIN_CLUSTER_H

#include "engine/join.h"
#include "engine/run.h"

/*
 * Executes a GJ_JOB_CLUSTERS on the build rows of a self-join, whose ids are distinct and which it
 * overwrites, and on the rows that can meet nothing.
 */
extern void gj_cluster(GjRun *run, const GjSpec *spec, const GjJoin *self_join,
					   const GjRows *unplaced);

#endif
