/*
 * replan.c
 *		The one second planning that all rewrites share.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "functions/citus.h"
#include "nodes/lookup/plan/lookup.h"
#include "nodes/lookup/plan/windows.h"
#include "nodes/shared/counters.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "rewrites/ranked_paths.h"
#include "rewrites/replan.h"
#include "support/settings.h"

/*
 * A statement that costs less could not repay being planned twice, let alone starting a join. That
 * does not hold if it scans two tables, one of a few pages or more: old statistics, an EXISTS or
 * long vectors can make that cost a hundredth of the truth.
 */
#define LEAST_COST 200
#define LEAST_SCAN_COST 3

/* A node that serves a subquery is charged as PostgreSQL's plan, which gains a step or two. */
#define MOST_COST_RATIO 1.25

/* Applies each rewrite to the result of the last. Returns NULL if none changes the statement. */
static Query *
apply_rewrites(const GjRewrite *rewrites, Query *statement, int options)
{
	Query *rewritten = NULL;

	for (; *rewrites != NULL; rewrites++)
	{
		Query *changed = (*rewrites)(rewritten != NULL ? rewritten : statement, options);

		Assert(changed != statement);
		rewritten = changed != NULL ? changed : rewritten;
	}
	return rewritten;
}

static void
find_scans(const Plan *plan, int *count, Cost *dearest)
{
	ListCell *cell;

	if (plan == NULL)
		return;
	check_stack_depth();
	if (IsA(plan, SeqScan))
	{
		++*count;
		*dearest = Max(*dearest, plan->total_cost);
	}
	find_scans(IsA(plan, SubqueryScan) ? ((const SubqueryScan *) plan)->subplan : plan->lefttree,
			   count, dearest);
	find_scans(plan->righttree, count, dearest);
	foreach (cell, IsA(plan, Append) ? ((const Append *) plan)->appendplans : NIL)
		find_scans(lfirst(cell), count, dearest);
}

static bool
may_take_long(const PlannedStmt *plan)
{
	int scans = 0;
	Cost dearest = 0;
	ListCell *cell;

	foreach (cell, lcons(plan->planTree, list_copy(plan->subplans)))
		find_scans(lfirst(cell), &scans, &dearest);
	return plan->planTree->total_cost >= LEAST_COST || (scans >= 2 && dearest >= LEAST_SCAN_COST);
}

PlannedStmt *
gj_plan_with_rewrites(const GjRewrite *rewrites, planner_hook_type planner, Query *statement,
					  const char *text, int options, ParamListInfo parameters GJ_PLANNER_PARAMETERS)
{
	/* The planner changes its input, so the copy comes first. */
	Query *rewritten =
		gj_enable_distance_join ? apply_rewrites(rewrites, statement, options) : NULL;
	uint64 before = gj_distance_joins_planned;
	PlannedStmt *plan = planner(statement, text, options, parameters GJ_PLANNER_ARGUMENTS);
	uint64 between = gj_distance_joins_planned;
	uint64 favoured = gj_ranked_joins_favoured;
	PlannedStmt *second;

	/* Citus cannot turn our join back into SQL. Its workers get the statement, and come here. */
	if (rewritten == NULL || gj_is_citus_plan(plan))
		return plan;
	if (!gj_force && !may_take_long(plan))
	{
		gj_explain_choice(GJ_KNN_JOIN_NAME, false,
						  "The statement costs less than starting a join.");
		return plan;
	}

	gj_lookups = (GjLookups){.parameters = parameters,
							 .are_wanted = true,
							 .is_for_cursor = (options & CURSOR_OPT_FAST_PLAN) != 0};
	second = planner(rewritten, text, options, parameters GJ_PLANNER_ARGUMENTS);
	if (gj_lookups.found != NIL)
		gj_name_window_columns(second);

	/* A search for the nearest may also take the place of a join on a wide radius. */
	if (gj_distance_joins_planned - between + (gj_ranked_joins_favoured > favoured) <=
			between - before ||
		gj_distance_joins_planned == between)
		return plan;
	if (gj_force || second->planTree->total_cost < MOST_COST_RATIO * plan->planTree->total_cost)
		return second;
	gj_explain_choice(GJ_KNN_JOIN_NAME, false, "The statement costs less as it is written.");
	return plan;
}
