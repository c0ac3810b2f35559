/*
 * sort_ids.h
 *		Ranking a side's uuid or text ids by their bytes, for the leader to check.
 */
#ifndef GPUJOIN_ENGINE_JOBS_IDS_SORT_IDS_H
#define GPUJOIN_ENGINE_JOBS_IDS_SORT_IDS_H

#include "engine/jobs/slabs.h"
#include "engine/join/input.h"

/*
 * Writes a different rank into each of the side's records, and returns a table of the ids by rank,
 * in new slabs. The table means nothing if the run has stopped.
 */
extern GjIdTable gj_sort_ids(GjRun *run, const GjSpec *spec, const GjInput *input,
							 const GjIdSort *request, GjSlabs *slabs);

#endif
