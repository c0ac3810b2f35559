/*
 * method.h
 *		What planning knows about each method. README.md lists the steps to add one.
 */
#ifndef GPUJOIN_ENGINE_PLAN_METHOD_H
#define GPUJOIN_ENGINE_PLAN_METHOD_H

#include "engine/plan/cost.h"

/* The method that applies to every join. */
#define GJ_UNIVERSAL_METHOD GJ_METHOD_SCAN

/* The numbers of indexed dimensions that are worth pricing. */
typedef struct GjDimsRange
{
	int least;
	int most;
} GjDimsRange;

/* The part of a join's GPU memory that depends on its method. */
typedef struct GjFootprint
{
	int images;         /* of each row */
	double candidates;  /* the least that each of the pipeline's lanes must have room for */
	double lane_bytes;  /* anything else that each lane needs */
	double other_bytes; /* shared by the lanes */
} GjFootprint;

typedef struct GjPlanMethod
{
	/* Whether the method can run the join. If it was forced and cannot, fallback is tried. */
	bool (*applies)(const GjEstimates *estimates);
	GjMethod fallback;

	/* Every filter is priced with each number of dimensions, GJ_FILTER_PRODUCT only if products. */
	GjDimsRange (*dims)(const GjEstimates *estimates, GjDevice device);
	bool products;
	GjCost (*cpu_cost)(const GjEstimates *estimates, GjChoice choice);
	GjCost (*gpu_cost)(const GjEstimates *estimates, GjChoice choice);
	GjFootprint (*footprint)(const GjJoin *join, double builds, double probes);

	/* Optional: adds the method's own fields to a plan. Returns false if the run has stopped. */
	bool (*complete)(GjRun *run, const GjEstimates *estimates, GjChoice choice, GjPlan *plan);

	/*
	 * If a kNN join on the GPU may pass rows on (join/backlog.h), the methods by which the GPU and
	 * the CPU finish them. Otherwise both are GJ_METHOD_AUTO, which is zero.
	 */
	GjMethod gpu_rest;
	GjMethod cpu_rest;
} GjPlanMethod;

extern const GjPlanMethod gj_grid_method;
extern const GjPlanMethod gj_directory_method;
extern const GjPlanMethod gj_scan_method;

/* A join with shapes has a method of its own, which needs no sample and no plan. */
extern GjChoice gj_choose_for_shapes(const GjEstimates *estimates, GjDevice device);

/* The row of a method, which must not be GJ_METHOD_AUTO. */
extern const GjPlanMethod *gj_plan_method(GjMethod method);

/* Whether pairs can be ruled out by a few of their axes, as cells and bounding boxes do. */
static inline bool
gj_axes_bound_distance(const GjEstimates *estimates)
{
	return estimates->norm != GJ_NORM_DOT && estimates->norm != GJ_NORM_BITS;
}

#endif
