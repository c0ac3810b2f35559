/*
 * cpu_cost.c
 *		The cost of a join on CPU threads, with rates for one core of a recent server.
 */
#include "engine/plan/cost.h"

/* Nanoseconds. */
#define LAUNCH 10e3
#define THREAD_START 100e3 /* until threads are of use, in each loop */
#define SORT_ROW 45.0
#define SPLIT_ROW 9.0    /* at each level of a tree */
#define DESCENT_ROW 80.0 /* of a tile, for each of its rows */
#define SEARCH_ROW 150.0
#define VISIT 40.0
#define HEAP_STEP 6.0
#define SPARSE_PAIR 1.0 /* more for a pair, if few rows of a tile reach each leaf */

#define RUN_ROWS 8
#define LEAF_ROWS 64
#define STRIP_ROWS 16

/* In the directory's order a block of rows is alike, so SHORTC stops this much sooner. */
#define ORDERED_FILTER 0.8

static const GjRate image_rate = {30, 4};
static const GjRate grid_filter_rate = {0.4, 0.045};
static const GjRate search_filter_rate = {1.6, 0.05}; /* with the boxes on the way */
static const GjRate tile_filter_rates[GJ_FILTER_COUNT] = {{0.28, 0.02}, {0.15, 0.045}, {0.3, 0.09}};
static const GjRate recheck_rate = {7, 0.7};

/*
 * The share of pairs in the leaves that a row reaches. Each row is tested against each box, which
 * leaves about half of what the finest grid would, and a few leaves however small the radius is.
 * The nearest take more of those, as the radius is large until they have been found.
 */
static double
leaf_share(const GjEstimates *estimates)
{
	int dims = (int) fmin(estimates->dims, GJ_MAX_GRID_DIMS);
	double windows = estimates->in_finest_window;
	double leaves = estimates->join->kind == GJ_JOB_NEAREST ? exp2(dims / 2.0) : 1 + dims / 2.0;

	return fmin(windows * (1 + windows) / 2 + LEAF_ROWS * leaves / estimates->group_rows, 1);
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
	double all = estimates->probes * fmin(candidates, estimates->group_rows);

	return rechecking(estimates, all) + all * log2(estimates->k + 1) * HEAP_STEP;
}

static double
width(GjChoice choice)
{
	return choice.filter == GJ_FILTER_DOUBLE ? 2 : 1;
}

static double
grid_work(const GjEstimates *estimates, GjChoice choice)
{
	double near = gj_grid_share(estimates, choice.dims);

	return gj_grid_visits(estimates, choice.dims, RUN_ROWS) * VISIT +
		   estimates->pairs * near * width(choice) * gj_rate_at(grid_filter_rate, estimates->dims) +
		   rechecking(estimates,
					  gj_rechecks(estimates, choice, near, estimates->join->kind == GJ_JOB_COUNTS));
}

static double
search_work(const GjEstimates *estimates, GjChoice choice)
{
	double near = leaf_share(estimates);

	return estimates->probes * SEARCH_ROW +
		   estimates->pairs * near * width(choice) *
			   gj_rate_at(search_filter_rate, estimates->dims) +
		   rechecking(estimates, gj_rechecks(estimates, choice, near, true)) +
		   ranking(estimates, estimates->k * (estimates->k > 32 ? 4 : 1.5));
}

static double
tile_work(const GjEstimates *estimates, GjChoice choice)
{
	GjJobKind kind = estimates->join->kind;
	bool directory = choice.method == GJ_METHOD_DIRECTORY;
	double near = directory ? leaf_share(estimates) : 1;
	double rate = gj_rate_at(tile_filter_rates[choice.filter], gj_filter_dims(estimates));
	bool only_doubtful =
		kind == GJ_JOB_NEAREST || (kind == GJ_JOB_COUNTS && choice.filter != GJ_FILTER_PRODUCT);
	double work = estimates->probes * STRIP_ROWS * rate +
				  rechecking(estimates, gj_rechecks(estimates, choice, near, only_doubtful));

	if (directory)
	{
		work += estimates->probes * DESCENT_ROW;
		rate = rate * ORDERED_FILTER + (1 - near) * SPARSE_PAIR;
	}
	if (kind == GJ_JOB_NEAREST)
		work += ranking(estimates,
						2 * STRIP_ROWS +
							estimates->k *
								(directory ? 3 : 1 + log(estimates->group_rows / estimates->k)));
	return work + estimates->pairs * near * rate;
}

static double
on_threads(const GjEstimates *estimates, double work, int loops)
{
	return LAUNCH + fmin(work, work / estimates->join->threads + loops * THREAD_START);
}

/* The first levels of a tree have fewer nodes than there are threads. */
static double
tree_top(const GjEstimates *estimates, double levels)
{
	double narrow = fmin(log2(estimates->join->threads), levels);

	return estimates->group_rows * SPLIT_ROW *
		   (2 - exp2(1 - narrow) - narrow / estimates->join->threads);
}

GjCost
gj_cpu_cost(const GjEstimates *estimates, GjChoice choice)
{
	bool search = choice.method == GJ_METHOD_GRID && estimates->join->kind == GJ_JOB_NEAREST;
	bool grid = choice.method == GJ_METHOD_GRID && !search;
	double levels = search || choice.method == GJ_METHOD_DIRECTORY
						? fmax(log2(estimates->group_rows / LEAF_ROWS), 0)
						: 0;
	int sorts = 2 * grid + estimates->join->grouped;
	double row =
		gj_rate_at(image_rate, gj_filter_dims(estimates)) + sorts * SORT_ROW + levels * SPLIT_ROW;
	double work = search ? search_work(estimates, choice)
				  : grid ? grid_work(estimates, choice)
						 : tile_work(estimates, choice);
	double build = on_threads(estimates, (double) estimates->join->build.count * row, 1 + sorts);

	return (GjCost){build + tree_top(estimates, levels),
					on_threads(estimates, gj_other_probes(estimates) * row + work, 1)};
}
