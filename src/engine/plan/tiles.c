/*
 * tiles.c
 *		Plans the two methods that filter tiles of rows: the directory, and the scan, which is a
 *		directory that indexes no dimension.
 */
#include <assert.h>

#include "engine/plan/method.h"

/* Nanoseconds. */
#define CPU_DESCENT_ROW 80.0 /* to take a tile down the tree, for each of its rows */
#define CPU_SPARSE_PAIR 1.0  /* more for a pair, if few rows of a tile visit each leaf */
#define GPU_PASS 0.07        /* a kernel leaves its fast path for a pair that passes */

/* The CPU filters at least this many build rows at a time. */
#define STRIP_ROWS 16

/* In the directory's order a block of rows is alike, so SHORTC stops this much sooner. */
#define ORDERED_FILTER 0.8

/* What cuda/tiles allocates: a lane lists items, each a probe tile with a run of build tiles. */
#define TILE_ROWS GJ_ESTIMATED_TILE_ROWS
#define RUN_ROWS (32 * TILE_ROWS)
#define ITEM_BYTES 12
#define MOST_ITEMS (1 << 20)

static const GjRate cpu_rates[] = {{0.28, 0.02}, {0.15, 0.045}, {0.3, 0.09}};
static const GjRate gpu_rates[] = {{5.4e-5, 3.04e-6}, {1e-4, 8e-5}, {2e-4, 2e-4}};
static const GjGpuUnit gpu_units[GJ_FILTER_COUNT] = {[GJ_FILTER_PRODUCT] = GJ_GPU_PRODUCTS,
													 [GJ_FILTER_FLOAT] = GJ_GPU_FLOATS,
													 [GJ_FILTER_DOUBLE] = GJ_GPU_DOUBLES};

static_assert(sizeof(cpu_rates) == GJ_FILTER_COUNT * sizeof(GjRate), "a filter has no CPU rate");
static_assert(sizeof(gpu_rates) == GJ_FILTER_COUNT * sizeof(GjRate), "a filter has no GPU rate");

double
gj_cpu_product_rate(double axes)
{
	return gj_rate_at(cpu_rates[GJ_FILTER_PRODUCT], axes);
}

static double
gpu_rate(GjFilter filter, double axes)
{
	return gj_rate_at(gpu_rates[filter], axes) * gj_gpu_slowdown(gpu_units[filter]);
}

double
gj_gpu_product_rate(double axes)
{
	return gpu_rate(GJ_FILTER_PRODUCT, axes);
}

static bool
always(const GjEstimates *estimates)
{
	(void) estimates;
	return true;
}

static GjDimsRange
no_dims(const GjEstimates *estimates, GjDevice device)
{
	(void) estimates;
	(void) device;
	return (GjDimsRange){0, 0};
}

static GjDimsRange
directory_dims(const GjEstimates *estimates, GjDevice device)
{
	int dims = device == GJ_DEVICE_GPU ? estimates->gpu_directory_dims : estimates->directory_dims;

	return (GjDimsRange){dims, dims};
}

static GjCost
cpu_cost(const GjEstimates *estimates, GjChoice choice)
{
	GjJobKind kind = estimates->join->kind;
	bool directory = choice.method == GJ_METHOD_DIRECTORY;
	double near = directory ? gj_cpu_leaf_share(estimates) : 1;
	double rate = gj_rate_at(cpu_rates[choice.filter], gj_filter_dims(estimates));
	bool only_doubtful =
		kind == GJ_JOB_NEAREST || (kind == GJ_JOB_COUNTS && choice.filter != GJ_FILTER_PRODUCT);
	double work = estimates->probes * STRIP_ROWS * rate +
				  gj_cpu_rechecking(estimates, gj_rechecks(estimates, choice, near, only_doubtful));

	if (directory)
	{
		work += estimates->probes * CPU_DESCENT_ROW;
		rate = rate * ORDERED_FILTER + (1 - near) * CPU_SPARSE_PAIR;
	}
	if (kind == GJ_JOB_NEAREST)
	{
		double per_neighbor = directory ? 3 : 1 + log(estimates->group_rows / estimates->k);

		work += gj_cpu_ranking(estimates, 2 * STRIP_ROWS + estimates->k * per_neighbor);
	}
	return gj_cpu_total(estimates, work + estimates->pairs * near * rate, 0, directory);
}

static GjCost
gpu_cost(const GjEstimates *estimates, GjChoice choice)
{
	bool directory = choice.method == GJ_METHOD_DIRECTORY;
	bool nearest = estimates->join->kind == GJ_JOB_NEAREST;
	double near = directory ? estimates->in_near_tiles : 1;
	bool counts_sure_pairs = estimates->join->kind == GJ_JOB_COUNTS &&
							 choice.filter == GJ_FILTER_PRODUCT && estimates->norm == GJ_NORM_L2 &&
							 estimates->dims <= GJ_NARROW_DIMS;
	double passes = gj_rechecks(estimates, choice, near, nearest);
	double rechecks = gj_rechecks(estimates, choice, near, nearest || counts_sure_pairs);
	GjCost cost = gj_gpu_indexing(estimates, choice.dims + estimates->join->grouped);

	/* Where the directory prunes little, its tiles are no fair sample and radii shrink slowly. */
	double offers = directory ? 128 + (4 + 115 * near) * estimates->k : 60 + 14 * estimates->k;

	/* A tile costs the same however little of it a small group, or a small side, fills. */
	double filled = estimates->pairs * near +
					(estimates->probes + (double) estimates->join->build.count) / 2 * TILE_ROWS;

	cost.probe += filled * gpu_rate(choice.filter, gj_filter_dims(estimates)) +
				  gj_gpu_rechecking(estimates, rechecks) +
				  passes * GPU_PASS * gj_gpu_slowdown(GJ_GPU_FLOATS);
	if (nearest)
		cost.probe += GJ_GPU_NEAREST_ROUNDS + gj_gpu_ranking(estimates, offers);
	return cost;
}

/* A lane must have room for one item in which every pair passes. */
static GjFootprint
footprint(const GjJoin *join, double builds, double probes)
{
	double run_rows = fmin(ceil(builds / TILE_ROWS) * TILE_ROWS, RUN_ROWS);
	double items = fmin(ceil(probes / TILE_ROWS) * ceil(builds / RUN_ROWS), MOST_ITEMS);

	(void) join;
	return (GjFootprint){1, TILE_ROWS * run_rows, items * ITEM_BYTES, 0};
}

static bool
complete_directory(GjRun *run, const GjEstimates *estimates, GjChoice choice, GjPlan *plan)
{
	(void) run;
	assert(choice.dims > 0 && choice.dims <= GJ_MAX_DIRECTORY_DIMS);
	assert(choice.dims <= estimates->dims);
	plan->directory_dims = choice.dims;
	return true;
}

const GjPlanMethod gj_directory_method = {
	.applies = gj_axes_bound_distance,
	.fallback = GJ_METHOD_SCAN,
	.dims = directory_dims,
	.products = true,
	.cpu_cost = cpu_cost,
	.gpu_cost = gpu_cost,
	.footprint = footprint,
	.complete = complete_directory,
};

const GjPlanMethod gj_scan_method = {
	.applies = always,
	.dims = no_dims,
	.products = true,
	.cpu_cost = cpu_cost,
	.gpu_cost = gpu_cost,
	.footprint = footprint,
};
