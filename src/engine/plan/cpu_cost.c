/*
 * cpu_cost.c
 *		The cost of a join on CPU threads, with rates for one core of a recent server.
 */
#include "engine/plan/cost.h"

/* Nanoseconds. */
#define LAUNCH 10e3
#define THREAD_START 100e3 /* until threads are of use, in each loop */
#define SORT_ROW 30.0
#define SPLIT_ROW 10.0 /* at each level of a tree */
#define VISIT 40.0
#define SEARCH_ROW 200.0
#define HEAP_STEP 5.0

#define RUN_ROWS 8
#define LEAF_ROWS 64
#define STRIP_ROWS 16

/* The directory tests each row against each box, which prunes more than testing tiles does. */
#define ROW_PRUNING 0.35

static const GjRate image_rate = {20, 3};
static const GjRate grid_filter_rate = {0.2, 0.08};
static const GjRate search_filter_rate = {1.5, 0.15};
static const GjRate tile_filter_rates[GJ_FILTER_COUNT] = {{0.05, 0.03}, {0.05, 0.06}, {0.1, 0.12}};
static const GjRate recheck_rate = {10, 0.7};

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
	double near = survey->in_near_tiles * ROW_PRUNING;

	return survey->probes * SEARCH_ROW +
		   survey->pairs * near * width(choice) * gj_rate_at(search_filter_rate, survey->dims) +
		   rechecking(survey, gj_rechecks(survey, choice, near, true)) +
		   ranking(survey, 2 * survey->k);
}

static double
tile_work(const GjSurvey *survey, GjChoice choice)
{
	GjJobKind kind = survey->join->kind;
	bool directory = choice.method == GJ_METHOD_DIRECTORY;
	double near = directory ? survey->in_near_tiles * ROW_PRUNING : 1;
	double filled = survey->pairs * near + survey->probes * (directory ? LEAF_ROWS : STRIP_ROWS);
	bool only_doubtful =
		kind == GJ_JOB_NEAREST || (kind == GJ_JOB_COUNTS && choice.filter != GJ_FILTER_PRODUCT);
	double work = filled * gj_rate_at(tile_filter_rates[choice.filter], gj_filter_dims(survey)) +
				  rechecking(survey, gj_rechecks(survey, choice, near, only_doubtful));

	if (kind == GJ_JOB_NEAREST)
		work += ranking(survey,
						STRIP_ROWS +
							survey->k * (directory ? 4 : 1 + log(survey->group_rows / survey->k)));
	return work;
}

static double
on_threads(const GjSurvey *survey, double work, int loops)
{
	return LAUNCH + fmin(work, work / survey->join->threads + loops * THREAD_START);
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

	return (GjCost){on_threads(survey, (double) survey->join->build.count * row, 1 + sorts),
					on_threads(survey, gj_other_probes(survey) * row + work, 1)};
}
