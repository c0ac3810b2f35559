/*
 * citus.c
 *		Planning beside Citus.
 *
 * Under EXPLAIN ANALYZE, Citus 14 takes any Custom Scan near the top of a subplan for its own, and
 * crashes if the subplan has run a distributed query, as a join function does to read a Citus
 * table. So a subplan that calls one gets none of our nodes. Citus stores its rows in any case.
 */
#include "postgres.h"

#include "nodes/extensible.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

#include "functions/joins.h"
#include "planner/citus.h"

#define SCAN_PREFIX "Citus "

bool gj_citus_forbids_nodes;

static planner_hook_type next_hook;

/* Whatever the coordinator does itself, it does to the rows of one scan. */
bool
gj_is_citus_plan(const PlannedStmt *statement)
{
	const Plan *plan = statement->planTree;

	while (outerPlan(plan) != NULL)
		plan = outerPlan(plan);
	return IsA(plan, CustomScan) && strncmp(((CustomScan *) plan)->methods->CustomName, SCAN_PREFIX,
											strlen(SCAN_PREFIX)) == 0;
}

static bool
calls_join(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, calls_join, NULL, 0);
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcretset &&
		gj_find_function(((FuncExpr *) node)->funcid) != NULL)
		return true;
	return expression_tree_walker(node, calls_join, NULL);
}

/* Citus plans its subplans without a text. */
static PlannedStmt *
plan_statement(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *statement;

	if (text != NULL || gj_citus_forbids_nodes || !calls_join((Node *) query, NULL))
		return next_hook(query, text, options, parameters);

	gj_citus_forbids_nodes = true;
	PG_TRY();
	{
		statement = next_hook(query, text, options, parameters);
	}
	PG_FINALLY();
	{
		gj_citus_forbids_nodes = false;
	}
	PG_END_TRY();
	return statement;
}

void
gj_install_citus_hook(void)
{
	if (planner_hook == NULL || GetConfigOption("citus.version", true, false) == NULL)
		return;
	next_hook = planner_hook;
	planner_hook = plan_statement;
}
