/*
 * gpu_cost.c
 *		The cost of a join on the GPU, with the rates of an H200.
 *
 * Those of the upload, the grid, the tensor cores and the recheck are measured. The rest are
 * reckoned from what the kernels do.
 */
#include "engine/plan/cost.h"

/* Nanoseconds. */
#define LAUNCH 350e3 /* for the build, and again for the probe */
#define UPLOAD_BYTE 0.028
#define SORT_PASS 150e3
#define SORT_ROW 0.25
#define VISIT 0.15
#define TILE_PASS 0.12         /* a tile kernel leaves its fast path for a pair that passes */
#define CROWDED_TILE_PASS 0.04 /* in a directory such pairs come many at a time */
#define HEAP_ENTRY 0.2
#define HEAP_STEP 300.0 /* of the one thread that keeps a row's heap */
#define NEAREST_ROUNDS (8 * 150e3)

#define RUN_ROWS 32

/* The grid keeps this many axes in registers, and reads the rest at twice the cost. */
#define REGISTER_DIMS 16

/* In doubles it is this many times slower, and pads a row to this many axes. */
#define DOUBLE_GRID 2.5
#define DOUBLE_GRID_DIMS 8

/* For the nearest, the grid hands about this share of the rows on to the directory. */
#define HANDED_ON 0.1

static const GjRate image_rate = {0.1, 0.02};
static const GjRate grid_filter_rate = {5e-4, 1.3e-4};
static const GjRate tile_filter_rates[GJ_FILTER_COUNT] = {
	{5.4e-5, 3.04e-6}, {1e-4, 8e-5}, {2e-4, 2e-4}};
static const GjRate recheck_rate = {0.07, 0.0075};

/* Uploading and ordering both sides. */
static GjCost
indexing(const GjEstimates *estimates, int sorts)
{
	double row = (double) estimates->join->stride * UPLOAD_BYTE +
				 gj_rate_at(image_rate, estimates->dims) + sorts * SORT_ROW;

	return (GjCost){LAUNCH + sorts * SORT_PASS + (double) estimates->join->build.count * row,
					LAUNCH + gj_other_probes(estimates) * row};
}

static double
rechecking(const GjEstimates *estimates, double rechecks)
{
	return rechecks * gj_rate_at(recheck_rate, gj_recheck_dims(estimates));
}

/* Rechecking so many candidates of each row, and keeping the nearest of them. */
static double
ranking(const GjEstimates *estimates, double candidates)
{
	double each = fmin(candidates, estimates->group_rows);
	double all = estimates->probes * each;

	return rechecking(estimates, all) +
		   fmax(all * HEAP_ENTRY, each * log2(estimates->k + 1) * HEAP_STEP);
}

static GjCost
tile_cost(const GjEstimates *estimates, GjChoice choice)
{
	bool directory = choice.method == GJ_METHOD_DIRECTORY;
	bool nearest = estimates->join->kind == GJ_JOB_NEAREST;
	double near = directory ? estimates->in_near_tiles : 1;
	double rechecks = gj_rechecks(estimates, choice, near, nearest);
	GjCost cost = indexing(estimates, choice.dims + estimates->join->grouped);

	/* Where the directory prunes little, its tiles are no fair sample and radii shrink slowly. */
	double offers = directory ? 128 + (4 + 115 * near) * estimates->k : 60 + 14 * estimates->k;

	/* A tile costs the same however little of it a small group, or a small side, fills. */
	double filled =
		estimates->pairs * near +
		(estimates->probes + (double) estimates->join->build.count) / 2 * GJ_ESTIMATED_TILE_ROWS;

	cost.probe += filled * gj_rate_at(tile_filter_rates[choice.filter], gj_filter_dims(estimates)) +
				  rechecking(estimates, rechecks) +
				  rechecks * (directory ? CROWDED_TILE_PASS : TILE_PASS);
	if (nearest)
		cost.probe += NEAREST_ROUNDS + ranking(estimates, offers);
	return cost;
}

static GjCost
grid_cost(const GjEstimates *estimates, GjChoice choice)
{
	GjJobKind kind = estimates->join->kind;
	double near = gj_grid_share(estimates, choice.dims);
	double dims = estimates->dims + fmax(estimates->dims - REGISTER_DIMS, 0);
	double rate = choice.filter == GJ_FILTER_DOUBLE
					  ? DOUBLE_GRID * gj_rate_at(grid_filter_rate, fmax(dims, DOUBLE_GRID_DIMS))
					  : gj_rate_at(grid_filter_rate, dims);
	double pass =
		gj_grid_visits(estimates, choice.dims, RUN_ROWS) * VISIT + estimates->pairs * near * rate;
	GjCost cost = indexing(estimates, 2);

	cost.probe +=
		pass + rechecking(estimates, gj_rechecks(estimates, choice, near,
												 kind == GJ_JOB_COUNTS || kind == GJ_JOB_NEAREST));
	if (kind == GJ_JOB_NEAREST)
	{
		GjCost rest = tile_cost(estimates, (GjChoice){.device = GJ_DEVICE_GPU,
													  .method = GJ_METHOD_DIRECTORY,
													  .filter = GJ_FILTER_FLOAT,
													  .dims = estimates->directory_dims});

		cost.probe +=
			pass + ranking(estimates, 2 * estimates->k) + NEAREST_ROUNDS + HANDED_ON * rest.probe;
	}
	return cost;
}

GjCost
gj_gpu_cost(const GjEstimates *estimates, GjChoice choice)
{
	return choice.method == GJ_METHOD_GRID ? grid_cost(estimates, choice)
										   : tile_cost(estimates, choice);
}
