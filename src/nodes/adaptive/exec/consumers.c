/*
 * consumers.c
 *		A walk down the plan that tells each node how eagerly those above it read.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "nodes/adaptive/exec/consumers.h"
#include "nodes/shared/exec/join_state.h"
#include "support/settings.h"

typedef enum Appetite
{
	READS_ALL,
	READS_LIKE_CLIENT,
	MAY_STOP
} Appetite;

typedef struct Walk
{
	PlanState *parent;
	Appetite appetite; /* of those that read the parent */
	Appetite *of_ctes; /* by plan_id: the least eager of each WITH query's scans so far */
	bool *has_changed;
} Walk;

static const SubPlan *
find_subplan(const PlanState *parent, const PlanState *node)
{
	ListCell *cell;

	foreach (cell, list_concat_copy(parent->initPlan, parent->subPlan))
		if (lfirst_node(SubPlanState, cell)->planstate == node)
			return lfirst_node(SubPlanState, cell)->subplan;
	return NULL;
}

static Appetite
appetite_for(const PlanState *node, const Walk *above)
{
	const PlanState *parent = above->parent;
	const SubPlan *subplan = find_subplan(parent, node);

	if (subplan != NULL && subplan->subLinkType == CTE_SUBLINK)
		return above->of_ctes[subplan->plan_id];
	if (subplan != NULL)
		return subplan->subLinkType <= ANY_SUBLINK && !subplan->useHashTable ? MAY_STOP : READS_ALL;
	if (IsA(parent, SortState) || IsA(parent, HashState) || IsA(parent, ModifyTableState) ||
		(IsA(parent, AggState) && ((const Agg *) parent->plan)->aggstrategy != AGG_SORTED))
		return READS_ALL;
	if (IsA(parent, LimitState) || IsA(parent, MergeJoinState) ||
		(IsA(parent, NestLoopState) && node == innerPlanState(parent) &&
		 ((const JoinState *) parent)->single_match))
		return MAY_STOP;
	return above->appetite;
}

static bool
visit(PlanState *node, void *context)
{
	Walk walk = *(Walk *) context;

	walk.appetite = walk.parent != NULL ? appetite_for(node, context) : READS_LIKE_CLIENT;
	walk.parent = node;
	if (IsA(node, CteScanState) &&
		walk.of_ctes[((CteScan *) node->plan)->ctePlanId] < walk.appetite)
	{
		walk.of_ctes[((CteScan *) node->plan)->ctePlanId] = walk.appetite;
		*walk.has_changed = true;
	}
	if (gj_has_join_state(node))
	{
		GjJoinState *join_state = (GjJoinState *) node;
		const GjMatchOptions *options = &join_state->plan.options;

		join_state->is_read_whole =
			walk.appetite == READS_ALL ||
			(walk.appetite == READS_LIKE_CLIENT && !options->forecast.is_for_cursor);
		if (!gj_force && !join_state->fallback.is_all_or_nothing)
			join_state->fallback.starts_in_engine &= join_state->is_read_whole;
	}
	return planstate_tree_walker(node, visit, &walk);
}

/* A WITH query is visited before its scans, so the walk is repeated until it learns nothing new. */
void
gj_find_consumers(QueryDesc *query)
{
	bool has_changed = true;
	Walk walk = {.of_ctes =
					 palloc0((list_length(query->plannedstmt->subplans) + 1) * sizeof(Appetite)),
				 .has_changed = &has_changed};

	while (has_changed)
	{
		has_changed = false;
		(void) visit(query->planstate, &walk);
	}
	pfree(walk.of_ctes);
}
