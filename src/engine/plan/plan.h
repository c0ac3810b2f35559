/*
 * plan.h
 *		From a survey to a plan.
 */
#ifndef GPUJOIN_ENGINE_PLAN_PLAN_H
#define GPUJOIN_ENGINE_PLAN_PLAN_H

#include "engine/plan/estimates.h"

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
extern GjChoice gj_plan_choose(const GjEstimates *estimates, GjDevice device, GjMethod method);

/* Keeps every later choice for the GPU from using its tensor cores. */
extern void gj_plan_without_gpu_products(void);

/* The pairs that all the probes should find. */
extern double gj_plan_estimate(const GjEstimates *estimates);

/* Returns false if the run has stopped. */
extern bool gj_plan_make(GjRun *run, const GjEstimates *estimates, GjChoice choice, GjPlan *plan);

#endif
