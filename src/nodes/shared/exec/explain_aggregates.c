/*
 * explain_aggregates.c
 *		Naming the fused aggregates as the query wrote them.
 */
#include "postgres.h"

#include "utils/ruleutils.h"

#include "nodes/shared/exec/explain_aggregates.h"
#include "support/compat.h"

void
gj_explain_aggregates(CustomScanState *node, List *ancestors, ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, ancestors);
	List *names = NIL;
	ListCell *cell;

	foreach (cell, castNode(CustomScan, node->ss.ps.plan)->custom_scan_tlist)
		if (IsA(lfirst_node(TargetEntry, cell)->expr, Aggref))
		{
			Aggref whole = *(Aggref *) lfirst_node(TargetEntry, cell)->expr;

			whole.aggsplit = AGGSPLIT_SIMPLE;
			names = lappend(names, deparse_expression((Node *) &whole, context, true, false));
		}
	if (names != NIL)
		ExplainPropertyList("Fused Aggregates", names, es);
}
