/*
 * threshold.c
 *		Finding the condition of a join that limits its distance.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/restrictinfo.h"

#include "nodes/distance/plan/candidate.h"
#include "nodes/shared/errors/guards.h"
#include "nodes/shared/node_names.h"
#include "spellings/formula/formula.h"
#include "spellings/obstacle.h"
#include "support/settings.h"

/*
 * Of several thresholds the engine gets the first of the highest rank. One on a single axis can
 * still serve as a band, and a bounding box often stands beside the true distance.
 */
static int
rank_of_distance(const GjMatchPlan *match)
{
	if (match->options.distance_expr.arithmetic != GJ_ARITHMETIC_FORMULA)
		return 4;
	return gj_has_one_axis(match)                                  ? 1
		   : match->options.distance_expr.metric == GJ_METRIC_LINF ? 2
																   : 3;
}

/* Of two on the same kind of distance, one that gives each outer row a single radius is tighter. */
static int
rank_of(const GjMatchPlan *match)
{
	return 2 * rank_of_distance(match) + (match->options.bound_kind != GJ_BOUND_PAIR);
}

static void
explain_no_threshold(const GjJoinSides *sides, List *clauses)
{
	const char *obstacle = gj_distance_obstacle(sides, (Node *) clauses);

	if (obstacle != NULL || gj_mentions_distance(sides, (Node *) clauses))
		gj_explain_choice(
			GJ_DISTANCE_JOIN_NAME, false,
			"No condition of the join limits its distance by a constant or by a value of one side.%s%s",
			obstacle != NULL ? " " : "", obstacle != NULL ? obstacle : "");
}

bool
gj_find_threshold(GjDistanceCandidate *candidate, const GjOrientation *orientation)
{
	GjJoinSides sides = gj_orientation_sides(orientation);
	List *conditions = NIL;
	const char *risk;
	ListCell *cell;

	foreach (cell, orientation->restrictions)
	{
		RestrictInfo *restriction = lfirst(cell);
		GjMatchPlan match = {0};

		if (gj_is_filter(orientation, restriction))
			continue;
		conditions = lappend(conditions, restriction->clause);
		if (gj_recognize_threshold(&sides, restriction->clause, &match) &&
			(candidate->threshold == NULL || rank_of(&match) > rank_of(&candidate->match)))
		{
			candidate->threshold = restriction->clause;
			candidate->match = match;
		}
	}
	if (candidate->threshold == NULL &&
		gj_imply_threshold(&sides, conditions, gj_can_fail, &candidate->implied, &candidate->match))
		candidate->threshold = candidate->implied.threshold;
	if (candidate->threshold == NULL)
	{
		if (gj_explain_choices)
			explain_no_threshold(&sides, extract_actual_clauses(orientation->restrictions, false));
		return false;
	}
	risk = gj_distance_risk(candidate->threshold, &candidate->match,
							orientation->type == JOIN_SEMI || orientation->type == JOIN_ANTI ||
								gj_may_stop_early(orientation->root));
	if (risk != NULL)
		gj_explain_choice(GJ_DISTANCE_JOIN_NAME, false, "%s", risk);
	return risk == NULL;
}

/*
 * The parts of a box are tested together, where the last of them stood. So no position may be able
 * to fail, and nor may a condition that one of the parts would have guarded.
 */
List *
gj_gather_box(GjDistanceCandidate *candidate, const GjJoinSides *sides, List *conditions)
{
	List *parts = NIL;
	List *before = NIL;
	List *after = NIL;
	GjMatchPlan box = {0};
	bool is_closed = false;
	ListCell *cell;

	if (!gj_has_one_axis(&candidate->match))
		return conditions;
	foreach (cell, conditions)
	{
		List *more = lappend(list_copy(parts), lfirst(cell));
		GjMatchPlan wider = {0};

		if (!is_closed && gj_recognize_box(sides, more, &wider) &&
			!gj_can_fail(sides->root,
						 list_make2(wider.positions[GJ_INNER], wider.positions[GJ_OUTER])))
		{
			parts = more;
			box = wider;
			before = list_concat(before, after);
			after = NIL;
		}
		else
		{
			after = lappend(after, lfirst(cell));
			is_closed |= parts != NIL && gj_can_fail(sides->root, lfirst(cell));
		}
	}
	if (list_length(parts) < 2)
		return conditions;
	candidate->threshold = make_andclause(parts);
	candidate->match = box;
	return list_concat(lappend(before, candidate->threshold), after);
}
