/*
 * choice.c
 *		Lists the ways to do a join on a device, and picks the cheapest.
 *
 * cpu_cost.c and gpu_cost.c have the prices.
 */
#include "engine/plan/cost.h"

/* A filter that lets through this share of all pairs needlessly gives way to a sharper one. */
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

static void
consider(const GjEstimates *estimates, GjChoice choice, GjChoice *best)
{
	GjCost cost = choice.device == GJ_DEVICE_GPU ? gj_gpu_cost(estimates, choice)
												 : gj_cpu_cost(estimates, choice);

	choice.build_seconds = cost.build * 1e-9;
	choice.seconds = (cost.build + cost.probe) * 1e-9;
	if (!is_blunt(estimates, choice) &&
		(best->method == GJ_METHOD_AUTO || choice.seconds < best->seconds))
		*best = choice;
}

static void
consider_grids(const GjEstimates *estimates, GjDevice device, GjChoice *best)
{
	int most = estimates->dims < GJ_MAX_GRID_DIMS ? estimates->dims : GJ_MAX_GRID_DIMS;
	int least = gj_join_uses(estimates->join, GJ_TECHNIQUE_CHOOSE_DIMS) ? 0 : most;

	/* A k-d tree takes the place of the CPU's grid. */
	if (device == GJ_DEVICE_CPU && estimates->join->kind == GJ_JOB_NEAREST)
		least = most = (int) fmin(estimates->dims, GJ_MAX_DIRECTORY_DIMS);
	for (int dims = least; dims <= most; dims++)
		for (GjFilter filter = GJ_FILTER_FLOAT; filter < GJ_FILTER_COUNT; filter++)
			consider(estimates, (GjChoice){device, GJ_METHOD_GRID, filter, .dims = dims}, best);
}

static void
consider_tiles(const GjEstimates *estimates, GjDevice device, GjMethod method, GjChoice *best)
{
	bool products = (estimates->norm == GJ_NORM_L2 || estimates->norm == GJ_NORM_DOT) &&
					gj_join_uses(estimates->join, GJ_TECHNIQUE_PRODUCT_FILTER) &&
					!(device == GJ_DEVICE_GPU && gpu_lacks_products);
	GjFilter last = estimates->norm == GJ_NORM_BITS ? GJ_FILTER_FLOAT : GJ_FILTER_DOUBLE;
	int dims = method == GJ_METHOD_DIRECTORY ? estimates->directory_dims : 0;

	for (GjFilter filter = products ? GJ_FILTER_PRODUCT : GJ_FILTER_FLOAT; filter <= last; filter++)
		consider(estimates, (GjChoice){device, method, filter, .dims = dims}, best);
}

GjChoice
gj_plan_choose(const GjEstimates *estimates, GjDevice device, GjMethod method)
{
	GjChoice best = {.method = GJ_METHOD_AUTO};

	if (estimates->norm == GJ_NORM_DOT || estimates->norm == GJ_NORM_BITS)
		method = GJ_METHOD_SCAN;
	if (method == GJ_METHOD_GRID && estimates->join->radius_offset != 0)
		method = GJ_METHOD_DIRECTORY;
	if ((method == GJ_METHOD_AUTO && estimates->join->radius_offset == 0) ||
		method == GJ_METHOD_GRID)
		consider_grids(estimates, device, &best);
	if (method == GJ_METHOD_AUTO || method == GJ_METHOD_DIRECTORY)
		consider_tiles(estimates, device, GJ_METHOD_DIRECTORY, &best);
	if (method == GJ_METHOD_AUTO || method == GJ_METHOD_SCAN)
		consider_tiles(estimates, device, GJ_METHOD_SCAN, &best);
	return best;
}
