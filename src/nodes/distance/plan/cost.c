/*
 * cost.c
 *		Estimating the seconds of GpuDistanceJoin, in the engine and in PostgreSQL's own plan.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/distance/plan/candidate.h"

/* The matches assumed for a row. Statistics cannot tell, and most thresholds give a few. */
#define NEIGHBORS 10

/*
 * What it adds to a row of EXISTS that a condition may reject its nearest, so that it probes again.
 */
#define REJECTION_SECONDS 0.8e-6

/* The share of all pairs that is assumed to lie within a band. */
#define BAND_SHARE 0.05

/* So long must PostgreSQL's pairs of shapes seem to take, for a few outer rows to get workers. */
#define SEEMINGLY_LONG_SECONDS 0.5

/* If outer rows have so many pairs on average, a single one may have a large share of them all. */
#define HEAVY_ROW_PAIRS 500

/* The fraction of all pairs whose equality keys agree. */
static double
group_share(const GjDistanceCandidate *candidate)
{
	double groups = 1;

	for (int side = 0; side < GJ_SIDE_COUNT && candidate->match.groups[side] != NIL; side++)
	{
		double distinct = estimate_num_groups(candidate->root, candidate->match.groups[side],
											  candidate->rels[side]->rows, NULL, NULL);

		groups = Max(groups, distinct);
	}
	return 1 / groups;
}

static double
all_pairs(const GjMatchWork *work)
{
	return work->rows[GJ_INNER] * work->rows[GJ_OUTER] * work->group_share;
}

void
gj_estimate_distance_join(GjDistanceCandidate *candidate)
{
	GjMatchWork *work = &candidate->work;

	*work = (GjMatchWork){.dims = gj_estimate_dims(candidate->root, &candidate->match),
						  .group_share = group_share(candidate)};
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		work->rows[side] = candidate->rels[side]->rows;
	work->matches =
		candidate->match.options.kind == GJ_JOB_NEAREST
			? work->rows[GJ_OUTER]
			: Min(NEIGHBORS * Max(work->rows[GJ_INNER], work->rows[GJ_OUTER]), all_pairs(work));
	candidate->time = gj_match_time(&candidate->match, work);
	if (candidate->match.options.kind == GJ_JOB_NEAREST &&
		(candidate->before != NIL || candidate->after != NIL))
		candidate->time.probe += work->rows[GJ_OUTER] * REJECTION_SECONDS;

	/*
	 * With a bound on the inner side, the engine looks as far as the largest, and the operator
	 * decides most pairs. That counts as building, since start-up costs tell the join orders apart.
	 */
	if (gj_has_inner_radius(&candidate->match))
		candidate->time.build +=
			NEIGHBORS * work->matches *
			gj_operator_seconds(&candidate->match.options.distance_expr, work->dims);
}

double
gj_distance_pair_seconds(const GjDistanceCandidate *candidate)
{
	const GjMatchPlan *match = &candidate->match;

	return GJ_LOOP_PAIR_SECONDS +
		   gj_operator_seconds(&match->options.distance_expr, candidate->work.dims) +
		   (gj_expects_shapes(match) ? GJ_CALL_SHAPE_SECONDS : 0) +
		   gj_expression_seconds(match->positions[GJ_INNER]) +
		   gj_expression_seconds(match->positions[GJ_OUTER]);
}

bool
gj_forecast_distance_join(GjDistanceCandidate *candidate)
{
	RelOptInfo *const *rels = candidate->rels;
	const GjMatchWork *work = &candidate->work;
	GjForecast *forecast = &candidate->forecast;
	double pair = gj_distance_pair_seconds(candidate);

	/* PostgreSQL tests a band's comparisons first, and so seldom comes to the distance. */
	gj_forecast_native_join(forecast, candidate->native_join, work->group_share,
							candidate->match.options.band.axis != GJ_AXIS_NONE
								? GJ_LOOP_PAIR_SECONDS + BAND_SHARE * pair
								: pair);
	gj_forecast_engine(forecast, candidate->root, rels[GJ_OUTER], rels[GJ_INNER], &candidate->time);
	forecast->stray_pair = work->group_share * pair;

	/* A few polygons may hold most of a large table's points, as PostGIS's statistics tell. */
	forecast->seems_long = gj_expects_shapes(&candidate->match) &&
						   candidate->join->rows * pair >= SEEMINGLY_LONG_SECONDS;
	forecast->has_heavy_rows =
		forecast->seems_long && candidate->join->rows >= HEAVY_ROW_PAIRS * rels[GJ_OUTER]->rows;
	forecast->is_brief &= !forecast->seems_long;
	return forecast->seems_long || forecast->searches_index ||
		   gj_native_seconds(forecast, rels[GJ_OUTER]) *
				   gj_row_slack(candidate->root, rels[GJ_OUTER]) *
				   (((JoinPath *) candidate->native_join)->innerjoinpath->param_info != NULL
						? 1
						: gj_row_slack(candidate->root, rels[GJ_INNER])) >=
			   GJ_LEAST_NATIVE_SECONDS;
}
