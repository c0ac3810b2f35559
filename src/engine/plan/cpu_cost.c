/*
 * cpu_cost.c
 *		The CPU costs that all methods share, with rates for one core of a recent server.
 */
#include "engine/plan/cost.h"

/* Nanoseconds. */
#define LAUNCH 10e3
#define THREAD_START 100e3 /* until threads are of use, in each loop */
#define SORT_ROW 45.0
#define SPLIT_ROW 9.0 /* at each level of a tree */
#define HEAP_STEP 6.0

#define LEAF_ROWS 64

static const GjRate image_rate = {30, 4};
static const GjRate recheck_rate = {7, 0.7};

/*
 * Each row is tested against each box, which leaves about half of what the finest grid would, and a
 * few leaves however small the radius is. A kNN search visits more, as its radius starts large.
 */
double
gj_cpu_leaf_share(const GjEstimates *estimates)
{
	int dims = (int) fmin(estimates->dims, GJ_MAX_GRID_DIMS);
	double windows = estimates->in_finest_window;
	double leaves = estimates->join->kind == GJ_JOB_NEAREST ? exp2(dims / 2.0) : 1 + dims / 2.0;

	return fmin(windows * (1 + windows) / 2 + LEAF_ROWS * leaves / estimates->group_rows, 1);
}

double
gj_cpu_rechecking(const GjEstimates *estimates, double rechecks)
{
	return rechecks * gj_rate_at(recheck_rate, gj_recheck_dims(estimates));
}

double
gj_cpu_ranking(const GjEstimates *estimates, double candidates)
{
	double all = estimates->probes * fmin(candidates, estimates->group_rows);

	return gj_cpu_rechecking(estimates, all) + all * log2(estimates->k + 1) * HEAP_STEP;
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
gj_cpu_total(const GjEstimates *estimates, double work, int sorts, bool tree)
{
	double levels = tree ? fmax(log2(estimates->group_rows / LEAF_ROWS), 0) : 0;
	int passes = sorts + estimates->join->grouped;
	double row =
		gj_rate_at(image_rate, gj_filter_dims(estimates)) + passes * SORT_ROW + levels * SPLIT_ROW;
	double build = on_threads(estimates, (double) estimates->join->build.count * row, 1 + passes);

	return (GjCost){build + tree_top(estimates, levels),
					on_threads(estimates, gj_other_probes(estimates) * row + work, 1)};
}
