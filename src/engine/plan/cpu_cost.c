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
leaf_share(const GjSurvey *survey)
{
	int dims = (int) fmin(survey->dims, GJ_MAX_GRID_DIMS);
	double windows = survey->in_finest_window;
	double leaves = survey->join->kind == GJ_JOB_NEAREST ? exp2(dims / 2.0) : 1 + dims / 2.0;

	return fmin(windows * (1 + windows) / 2 + LEAF_ROWS * leaves / survey->group_rows, 1);
}

static double
rechecking(const GjSurvey *survey, double rechecks)
{
	return rechecks * gj_rate_at(recheck_rate, gj_recheck_dims(survey));
}

/* Rechecking so many candidates of each row, and keeping the nearest of them. */
static double
ranking(const GjSurvey *survey, double candidates)
{
	double all = survey->probes * fmin(candidates, survey->group_rows);

	return rechecking(survey, all) + all * log2(survey->k + 1) * HEAP_STEP;
}

static double
width(GjChoice choice)
{
	return choice.filter == GJ_FILTER_DOUBLE ? 2 : 1;
}

static double
grid_work(const GjSurvey *survey, GjChoice choice)
{
	double near = gj_grid_share(survey, choice.dims);

	return gj_grid_visits(survey, choice.dims, RUN_ROWS) * VISIT +
		   survey->pairs * near * width(choice) * gj_rate_at(grid_filter_rate, survey->dims) +
		   rechecking(survey,
					  gj_rechecks(survey, choice, near, survey->join->kind == GJ_JOB_COUNTS));
}

static double
search_work(const GjSurvey *survey, GjChoice choice)
{
	double near = leaf_share(survey);

	return survey->probes * SEARCH_ROW +
		   survey->pairs * near * width(choice) * gj_rate_at(search_filter_rate, survey->dims) +
		   rechecking(survey, gj_rechecks(survey, choice, near, true)) +
		   ranking(survey, survey->k * (survey->k > 32 ? 4 : 1.5));
}

static double
tile_work(const GjSurvey *survey, GjChoice choice)
{
	GjJobKind kind = survey->join->kind;
	bool directory = choice.method == GJ_METHOD_DIRECTORY;
	double near = directory ? leaf_share(survey) : 1;
	double rate = gj_rate_at(tile_filter_rates[choice.filter], gj_filter_dims(survey));
	bool only_doubtful =
		kind == GJ_JOB_NEAREST || (kind == GJ_JOB_COUNTS && choice.filter != GJ_FILTER_PRODUCT);
	double work = survey->probes * STRIP_ROWS * rate +
				  rechecking(survey, gj_rechecks(survey, choice, near, only_doubtful));

	if (directory)
	{
		work += survey->probes * DESCENT_ROW;
		rate = rate * ORDERED_FILTER + (1 - near) * SPARSE_PAIR;
	}
	if (kind == GJ_JOB_NEAREST)
		work += ranking(survey,
						2 * STRIP_ROWS +
							survey->k * (directory ? 3 : 1 + log(survey->group_rows / survey->k)));
	return work + survey->pairs * near * rate;
}

static double
on_threads(const GjSurvey *survey, double work, int loops)
{
	return LAUNCH + fmin(work, work / survey->join->threads + loops * THREAD_START);
}

/* The first levels of a tree have fewer nodes than there are threads. */
static double
tree_top(const GjSurvey *survey, double levels)
{
	double narrow = fmin(log2(survey->join->threads), levels);

	return survey->group_rows * SPLIT_ROW * (2 - exp2(1 - narrow) - narrow / survey->join->threads);
}

GjCost
gj_cpu_cost(const GjSurvey *survey, GjChoice choice)
{
	bool search = choice.method == GJ_METHOD_GRID && survey->join->kind == GJ_JOB_NEAREST;
	bool grid = choice.method == GJ_METHOD_GRID && !search;
	double levels = search || choice.method == GJ_METHOD_DIRECTORY
						? fmax(log2(survey->group_rows / LEAF_ROWS), 0)
						: 0;
	int sorts = 2 * grid + survey->join->grouped;
	double row =
		gj_rate_at(image_rate, gj_filter_dims(survey)) + sorts * SORT_ROW + levels * SPLIT_ROW;
	double work = search ? search_work(survey, choice)
				  : grid ? grid_work(survey, choice)
						 : tile_work(survey, choice);
	double build = on_threads(survey, (double) survey->join->build.count * row, 1 + sorts);

	return (GjCost){build + tree_top(survey, levels),
					on_threads(survey, gj_other_probes(survey) * row + work, 1)};
}
