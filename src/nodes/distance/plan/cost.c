/*
 * cost.c
 *		Estimating the seconds of GpuDistanceJoin, and of a nested loop, a hash join and an index.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "nodes/distance/exec/distance_join.h"
#include "nodes/distance/plan/candidate.h"
#include "nodes/shared/plan/orientation.h"

/* The matches assumed for a row. Statistics cannot tell, and most thresholds give a few. */
#define NEIGHBORS 10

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

	/*
	 * With a bound on the inner side, the engine looks as far as the largest, and the operator
	 * decides most pairs. That counts as building, since start-up costs tell the join orders apart.
	 */
	if (candidate->match.options.bound_kind == GJ_BOUND_INNER)
		candidate->time.build +=
			NEIGHBORS * work->matches *
			gj_operator_seconds(&candidate->match.options.distance_expr, work->dims);
}

/* The lesser of least and the time of probing an index on a side. pair is the time of one pair. */
static double
index_seconds(const GjDistanceCandidate *candidate, int side, double pair, double least)
{
	const RelOptInfo *other = candidate->native_rels[!side];
	bool spatial = candidate->match.options.distance_expr.arithmetic >= GJ_ARITHMETIC_PLANE;
	ListCell *cell;

	foreach (cell, candidate->native_rels[side]->pathlist)
	{
		const Path *path = lfirst(cell);
		double probe = spatial ? GJ_SPATIAL_PROBE_SECONDS + Min(path->rows, NEIGHBORS) * pair
							   : GJ_BTREE_PROBE_SECONDS + path->rows * pair;

		if (bms_overlap(PATH_REQ_OUTER(path), other->relids))
			least = Min(least, gj_read_seconds(other) + other->rows * probe);
	}
	return least;
}

static double
native_seconds(const GjDistanceCandidate *candidate)
{
	RelOptInfo *const *rels = candidate->native_rels;
	const GjMatchPlan *match = &candidate->match;
	const GjMatchWork *work = &candidate->work;
	const PlannerInfo *root = candidate->root;
	double pair = GJ_LOOP_PAIR_SECONDS +
				  gj_operator_seconds(&match->options.distance_expr, work->dims) +
				  gj_expression_seconds(match->positions[GJ_INNER]) +
				  gj_expression_seconds(match->positions[GJ_OUTER]);
	bool stops_early = candidate->type == JOIN_SEMI || candidate->type == JOIN_ANTI;
	double pairs = rels[GJ_INNER]->rows * rels[GJ_OUTER]->rows * work->group_share;
	double seconds = gj_read_seconds(rels[GJ_INNER]) + gj_read_seconds(rels[GJ_OUTER]) +
					 pairs * pair / (stops_early ? NEIGHBORS : 1);

	seconds = index_seconds(candidate, GJ_INNER, pair, seconds);
	if (candidate->type == JOIN_INNER)
		seconds = index_seconds(candidate, GJ_OUTER, pair, seconds);
	if (root->limit_tuples > 0 && root->parse->sortClause == NIL)
		seconds *= Min(root->limit_tuples / work->matches, 1);
	return seconds;
}

bool
gj_distance_join_pays(GjDistanceCandidate *candidate)
{
	RelOptInfo *const *rels = candidate->rels;
	GjMatchTime *time = &candidate->time;
	double reading = gj_read_seconds(rels[GJ_INNER]) + gj_read_seconds(rels[GJ_OUTER]);
	bool parallel =
		rels[GJ_INNER]->partial_pathlist != NIL || rels[GJ_OUTER]->partial_pathlist != NIL;
	double processes = gj_parallel_divisor(
		parallel ? gj_choose_workers(candidate->root, time, rels[GJ_OUTER]) : 0);
	double ours =
		time->fixed + time->engine +
		(reading + time->build + time->probe + candidate->work.matches * GJ_MATCH_SECONDS) /
			processes;
	double theirs = native_seconds(candidate) / processes;
	bool faster = ours * GJ_LEAST_GAIN < theirs;

	if (faster && !gj_positions_are_points(candidate->root, &candidate->match))
	{
		gj_explain_choice(GJ_DISTANCE_JOIN_NAME, false,
						  "Neither the types nor a sample show that both sides are points.");
		return false;
	}
	gj_explain_estimates(GJ_DISTANCE_JOIN_NAME, faster, rels, ours, theirs);

	/* The planner undercharges a nested loop over long vectors, which must not win for that. */
	time->fixed =
		Min(time->fixed, all_pairs(&candidate->work) * cpu_operator_cost * GJ_SECONDS_PER_COST);
	return faster;
}
