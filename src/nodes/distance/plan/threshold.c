/*
 * threshold.c
 *		Finding the condition of a join that limits its distance.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"

#include "nodes/distance/plan/candidate.h"
#include "nodes/shared/node_names.h"
#include "support/settings.h"

static bool
mentions_distance(Node *node, void *sides)
{
	GjMatchPlan match = {0};

	return node != NULL && (gj_recognize_distance_expr(sides, (Expr *) node, &match) ||
							gj_recognize_threshold(sides, (Expr *) node, &match) ||
							expression_tree_walker(node, mentions_distance, sides));
}

bool
gj_find_threshold(GjDistanceCandidate *candidate, const GjOrientation *orientation)
{
	GjJoinSides sides = gj_orientation_sides(orientation);
	List *restrictions = orientation->restrictions;
	ListCell *cell;

	foreach (cell, restrictions)
	{
		RestrictInfo *restriction = lfirst(cell);

		if (candidate->threshold == NULL && !gj_is_filter(orientation, restriction) &&
			gj_recognize_threshold(&sides, restriction->clause, &candidate->match))
			candidate->threshold = restriction->clause;
	}
	if (candidate->threshold == NULL && gj_explain_choices &&
		mentions_distance((Node *) extract_actual_clauses(restrictions, false), &sides))
		gj_explain_choice(
			GJ_DISTANCE_JOIN_NAME, false,
			"No condition of the join limits its distance by a constant or by a value of one side.");
	return candidate->threshold != NULL;
}
