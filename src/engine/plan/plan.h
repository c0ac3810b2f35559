/*
 * plan.h
 *		From a survey to a plan.
 */
#ifndef GPUJOIN_PLAN_H
#define GPUJOIN_PLAN_H

#include "engine/plan/survey.h"

/* One way to do a join, and what it is expected to take. */
typedef struct GjChoice
{
	GjDevice device;
	GjMethod method;
	GjFilter filter;
	int dims; /* indexed */
	double seconds;
	double build_seconds; /* the part of them that comes before the first probe row */
} GjChoice;

/* The cheapest way on a device: by the given method, unless that is automatic or does not apply. */
extern GjChoice gj_plan_choose(const GjSurvey *survey, GjDevice device, GjMethod method);

/* The pairs that all the probes should find. */
extern double gj_plan_estimate(const GjSurvey *survey);

/* Returns false if the run has stopped. */
extern bool gj_plan_make(GjRun *run, const GjSurvey *survey, GjChoice choice, GjPlan *plan);

#endif
