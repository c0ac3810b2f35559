/*
 * thin.h
 *		Thinning: in the order of the ids, a row is kept unless a kept row is within eps.
 */
#ifndef GPUJOIN_ENGINE_JOBS_THIN_THIN_H
#define GPUJOIN_ENGINE_JOBS_THIN_THIN_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/*
 * Executes a GJ_JOB_THIN on self_join's build rows, whose ids must be distinct and are overwritten.
 * unplaced has the rows that can meet nothing.
 */
extern void gj_thin(GjRun *run, const GjSpec *spec, const GjJoin *self_join,
					const GjRows *unplaced);

#endif
