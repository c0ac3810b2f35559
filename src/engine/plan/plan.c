/*
 * plan.c
 *		Prices every way to run a join on a device, and turns the cheapest into a GjPlan.
 */
#include "engine/plan/plan.h"

#include <assert.h>

#include "engine/plan/method.h"

/* A filter is too blunt to use if it passes this share of all pairs more than doubles would. */
#define BLUNT_SHARE 0.02

static _Atomic bool gpu_lacks_products;

void
gj_plan_without_gpu_products(void)
{
	gpu_lacks_products = true;
}

static bool
is_blunt(const GjEstimates *estimates, GjChoice choice)
{
	const double *passing = estimates->passing[choice.device];

	return estimates->norm != GJ_NORM_BITS &&
		   passing[choice.filter] - passing[GJ_FILTER_DOUBLE] > BLUNT_SHARE;
}

/* Prices a choice, and stores it in *best if it is the first or the cheapest so far. */
static void
consider(const GjEstimates *estimates, GjChoice choice, GjChoice *best)
{
	const GjPlanMethod *row = gj_plan_method(choice.method);
	GjCost cost = choice.device == GJ_DEVICE_GPU ? row->gpu_cost(estimates, choice)
												 : row->cpu_cost(estimates, choice);

	choice.build_seconds = cost.build * 1e-9;
	choice.seconds = (cost.build + cost.probe) * 1e-9;
	if (!is_blunt(estimates, choice) &&
		(best->method == GJ_METHOD_AUTO || choice.seconds < best->seconds))
		*best = choice;
}

static void
consider_method(const GjEstimates *estimates, GjDevice device, GjMethod method, GjChoice *best)
{
	const GjPlanMethod *row = gj_plan_method(method);
	GjDimsRange range = row->dims(estimates, device);
	bool products = row->products &&
					(estimates->norm == GJ_NORM_L2 || estimates->norm == GJ_NORM_DOT) &&
					gj_join_uses(estimates->join, GJ_TECHNIQUE_PRODUCT_FILTER) &&
					!(device == GJ_DEVICE_GPU && gpu_lacks_products);
	GjFilter first = products ? GJ_FILTER_PRODUCT : GJ_FILTER_FLOAT;
	GjFilter last = estimates->norm == GJ_NORM_BITS ? GJ_FILTER_FLOAT : GJ_FILTER_DOUBLE;

	for (int dims = range.least; dims <= range.most; dims++)
		for (GjFilter filter = first; filter <= last; filter++)
			consider(estimates, (GjChoice){device, method, filter, .dims = dims}, best);
}

GjChoice
gj_plan_choose(const GjEstimates *estimates, GjDevice device, GjMethod method)
{
	GjChoice best = {.method = GJ_METHOD_AUTO};

	if (gj_join_has_shapes(estimates->join))
		return gj_choose_for_shapes(estimates, device);
	while (method != GJ_METHOD_AUTO && !gj_plan_method(method)->applies(estimates))
		method = gj_plan_method(method)->fallback;
	for (GjMethod each = GJ_METHOD_AUTO + 1; each < GJ_METHOD_COUNT; each++)
		if ((method == GJ_METHOD_AUTO || method == each) &&
			gj_plan_method(each)->applies(estimates))
			consider_method(estimates, device, each, &best);

	/* The last filter of a method is never blunt. */
	assert(best.method != GJ_METHOD_AUTO);
	return best;
}

double
gj_plan_estimate(const GjEstimates *estimates)
{
	return estimates->join->kind == GJ_JOB_NEAREST ? estimates->probes * estimates->k
												   : estimates->pairs * estimates->matching;
}

bool
gj_plan_make(GjRun *run, const GjEstimates *estimates, GjChoice choice, GjPlan *plan)
{
	const GjPlanMethod *row = gj_plan_method(choice.method);

	assert(row->products || choice.filter != GJ_FILTER_PRODUCT);
	*plan = (GjPlan){
		.method = choice.method,
		.filter = choice.filter,
		.axes = estimates->axes,
		.centre = estimates->centre,
		.scale = estimates->scale,
		.balance = gj_estimate_balance(estimates, choice.device, choice.filter),
		.projection = choice.projection,
		.sketch = choice.sketch,
		.grid = {.sort_axis = -1},
		.eps = estimates->eps,
		.estimated_pairs = gj_plan_estimate(estimates),
	};
	if (choice.sketch.scale > 0)
		plan->sketch.scale =
			(float) fmin(fmax(choice.sketch.scale / estimates->scale, 1 / GJ_SKETCH_SCALE_LIMIT),
						 GJ_SKETCH_SCALE_LIMIT);
	else if (choice.projection != NULL)
		plan->balance = gj_balance_for(estimates, gj_projection_error(choice.projection));
	return row->complete == NULL || row->complete(run, estimates, choice, plan);
}
