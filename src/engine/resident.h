/*
 * resident.h
 *		An index that one device holds whole.
 */
#ifndef GPUJOIN_RESIDENT_H
#define GPUJOIN_RESIDENT_H

#include "engine/plan/plan.h"

typedef struct GjResident GjResident;

/*
 * Indexes the build side of the survey's join, on the CPU or on the GPU of this number. The survey
 * must outlast only the call, but its run the index. NULL if the run has stopped.
 */
extern GjResident *gj_resident_build(GjRun *run, const GjSurvey *survey, GjChoice choice, int gpu);

/*
 * Any number may go on at once. join may differ from the build's in probe, k, threads, relation
 * and symmetric.
 */
extern void gj_resident_probe(GjRun *run, GjResident *index, const GjJoin *join);

/*
 * Probes with the survey's own join. A kNN grid on the GPU is helped by the CPU, unless that would
 * take longer than so many seconds to get ready.
 */
extern void gj_resident_probe_all(GjResident *index, const GjSurvey *survey, double patience);

/* Takes NULL. */
extern void gj_resident_free(GjResident *index);

#endif
