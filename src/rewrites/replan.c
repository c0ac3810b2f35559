/*
 * replan.c
 *		The one second planning that all rewrites share.
 */
#include "postgres.h"

#include "functions/citus.h"
#include "nodes/lookup/plan/lookup.h"
#include "nodes/lookup/plan/windows.h"
#include "nodes/shared/counters.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "rewrites/ranked_paths.h"
#include "rewrites/replan.h"
#include "support/settings.h"

/* A statement that costs less could not repay being planned twice, let alone starting a join. */
#define LEAST_COST 200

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

PlannedStmt *
gj_plan_with_rewrites(const GjRewrite *rewrites, planner_hook_type planner, Query *statement,
					  const char *text, int options, ParamListInfo parameters)
{
	/* The planner changes its input, so the copy comes first. */
	Query *rewritten =
		gj_enable_distance_join ? apply_rewrites(rewrites, statement, options) : NULL;
	uint64 before = gj_distance_joins_planned;
	PlannedStmt *plan = planner(statement, text, options, parameters);
	uint64 between = gj_distance_joins_planned;
	uint64 favoured = gj_ranked_joins_favoured;
	PlannedStmt *second;

	/* Citus cannot turn our join back into SQL. Its workers get the statement, and come here. */
	if (rewritten == NULL || gj_is_citus_plan(plan))
		return plan;
	if (!gj_force && plan->planTree->total_cost < LEAST_COST)
	{
		gj_explain_choice(GJ_KNN_JOIN_NAME, false,
						  "The statement costs less than starting a join.");
		return plan;
	}

	gj_lookups = (GjLookups){.parameters = parameters,
							 .are_wanted = true,
							 .is_for_cursor = (options & CURSOR_OPT_FAST_PLAN) != 0};
	second = planner(rewritten, text, options, parameters);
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
