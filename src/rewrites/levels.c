/*
 * levels.c
 *		A walk that allocates nothing, and enters expressions only where a level has subqueries.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "rewrites/levels.h"

typedef struct Walk
{
	const GjLevel *level;
	GjLevelVisitor visit;
	void *context;
} Walk;

static bool
visit_sublinks(Node *node, Walk *walk)
{
	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, visit_sublinks, walk);
	gj_visit_levels(&(GjLevel){(Query *) node, walk->level}, walk->visit, walk->context);
	return false;
}

void
gj_visit_levels(const GjLevel *level, GjLevelVisitor visit, void *context)
{
	Query *query = level->query;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY)
			gj_visit_levels(&(GjLevel){lfirst_node(RangeTblEntry, cell)->subquery, level,
									   foreach_current_index(cell) + 1},
							visit, context);
	foreach (cell, query->cteList)
	{
		CommonTableExpr *cte = lfirst(cell);

		gj_visit_levels(&(GjLevel){(Query *) cte->ctequery, level, 0, cte}, visit, context);
	}
	if (query->hasSubLinks)
	{
		Walk walk = {level, visit, context};

		(void) query_tree_walker(query, visit_sublinks, &walk, QTW_IGNORE_RC_SUBQUERIES);
	}
	visit(level, context);
}

bool
gj_level_of_entry(const GjLevel *level, int index, GjLevel *source)
{
	const RangeTblEntry *entry = rt_fetch(index, level->query->rtable);
	ListCell *cell;

	*source = (GjLevel){entry->subquery, level, index};
	if (entry->rtekind != RTE_CTE)
		return entry->rtekind == RTE_SUBQUERY;
	for (Index up = 0; up < entry->ctelevelsup && level != NULL; up++)
		level = level->parent;
	foreach (cell, level != NULL ? level->query->cteList : NIL)
	{
		CommonTableExpr *cte = lfirst(cell);

		*source = (GjLevel){(Query *) cte->ctequery, level, 0, cte};
		if (strcmp(cte->ctename, entry->ctename) == 0)
			return true;
	}
	return false;
}

bool
gj_only_projects(const Query *query)
{
	return query->commandType == CMD_SELECT && query->setOperations == NULL && !query->hasAggs &&
		   query->groupClause == NIL && query->groupingSets == NIL && query->havingQual == NULL &&
		   !query->hasWindowFuncs && !query->hasTargetSRFs && query->distinctClause == NIL &&
		   query->limitCount == NULL && query->limitOffset == NULL && query->rowMarks == NIL;
}

Query *
gj_rewrite_levels(Query *statement, GjLevelVisitor visit)
{
	GjPass pass = {0};
	Query *copy;

	gj_visit_levels(&(GjLevel){statement}, visit, &pass);
	if (!pass.has_found)
		return NULL;
	copy = copyObject(statement);
	gj_visit_levels(&(GjLevel){copy}, visit, &(GjPass){.should_change = true});
	return copy;
}
