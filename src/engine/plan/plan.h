/*
 * plan.h
 *		Chooses how a device runs a join, from the estimates of a sample, and makes the plan.
 */
#ifndef GPUJOIN_ENGINE_PLAN_PLAN_H
#define GPUJOIN_ENGINE_PLAN_PLAN_H

#include "engine/geometry/weight.h"
#include "engine/plan/estimates.h"
#include "engine/runtime/gpu_rates.h"

/* One way to do a join, and what it is expected to take. */
typedef struct GjChoice
{
	GjDevice device;
	GjMethod method;
	GjFilter filter;
	int dims; /* how many dimensions are indexed */
	double seconds;
	double build_seconds;           /* the part of seconds that comes before the first probe row */
	GjWeight weight;                /* in a join with shapes */
	const GjProjection *projection; /* or NULL */
	GjSketch sketch; /* its scale is for points, as partitions have their own images */
} GjChoice;

/* The cheapest way on a device. A method other than GJ_METHOD_AUTO is forced, if it applies. */
extern GjChoice gj_plan_choose(const GjEstimates *estimates, GjDevice device, GjMethod method);

/*
 * Replaces a choice for the CPU by a scan of projections, in the run's memory, if a sample shows
 * that to be faster. It may stop the run.
 */
extern void gj_plan_projection(GjRun *run, const GjEstimates *estimates, GjChoice *choice);

/* Gives a scan on the GPU a first pass in the same way, with or without a projection. */
extern void gj_plan_sketch(GjRun *run, const GjEstimates *estimates, GjChoice *choice);

/* Prices every later choice for a GPU of these rates. Until then it is taken for an H200. */
extern void gj_plan_for_gpu(GjGpuRates rates);

/* The least time in which so many bytes can reach that GPU. */
extern double gj_plan_link_seconds(double bytes);

/* Keeps every later choice for the GPU from using its tensor cores. */
extern void gj_plan_without_gpu_products(void);

/* The number of pairs that all the probes together are expected to find. */
extern double gj_plan_estimate(const GjEstimates *estimates);

/* Fills in *plan, which points into the estimates' arrays. False if the run has stopped. */
extern bool gj_plan_make(GjRun *run, const GjEstimates *estimates, GjChoice choice, GjPlan *plan);

#endif
