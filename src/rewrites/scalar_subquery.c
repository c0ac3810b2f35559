/*
 * scalar_subquery.c
 *		Turning (SELECT ... ORDER BY distance LIMIT 1) into a LEFT JOIN LATERAL.
 *
 * The planner makes a SubPlan of such a subquery before any hook on joins is called, so GpuKnnJoin
 * could never be offered for it as it is written.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"

#include "nodes/shared/errors/risk.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "rewrites/scalar_subquery.h"
#include "spellings/nearest_subquery.h"
#include "support/ensure.h"
#include "support/settings.h"

/* Where a subquery, or a column, is in an expression of a query. */
typedef struct Site
{
	Query *query;
	Node **location;
	bool is_certain; /* PostgreSQL evaluates it for each row of one table */
} Site;

static bool
is_candidate(const SubLink *link)
{
	Query *subquery = (Query *) link->subselect;
	Const *count;

	if (link->subLinkType != EXPR_SUBLINK || !gj_knn_resembles(subquery))
		return false;
	count = (Const *) eval_const_expressions(NULL, subquery->limitCount);
	return IsA(count, Const) && !count->constisnull && DatumGetInt64(count->constvalue) == 1;
}

static List *find_in_expression(Query *query, Node **location, bool for_each_row);

static List *
find_in_list(Query *query, List *expressions, bool for_each_row)
{
	List *sites = NIL;
	ListCell *cell;

	foreach (cell, expressions)
		sites =
			list_concat(sites, find_in_expression(query, (Node **) &lfirst(cell), for_each_row));
	return sites;
}

/*
 * The sites in an expression. A join looks for the neighbour of every row, so this enters only what
 * is evaluated for every row. A CASE or a FILTER may be there to keep rows from the subquery.
 */
static List *
find_in_expression(Query *query, Node **location, bool for_each_row)
{
	Node *node = *location;
	Site *site;

	check_stack_depth();
	switch (nodeTag(node))
	{
		case T_Var:
		case T_SubLink:
			if (!for_each_row || (IsA(node, SubLink) && !is_candidate((SubLink *) node)))
				return NIL;
			site = palloc(sizeof(Site));
			*site = (Site){query, location};
			return list_make1(site);
		case T_Aggref:
			if (((Aggref *) node)->agglevelsup > 0 || ((Aggref *) node)->aggfilter != NULL)
				return NIL;
			return find_in_list(query, ((Aggref *) node)->args, true);
		case T_TargetEntry:
			return find_in_expression(query, (Node **) &((TargetEntry *) node)->expr, for_each_row);
		case T_RelabelType:
			return find_in_expression(query, (Node **) &((RelabelType *) node)->arg, for_each_row);
		case T_CoerceViaIO:
			return find_in_expression(query, (Node **) &((CoerceViaIO *) node)->arg, for_each_row);
		case T_CoalesceExpr:
			return find_in_expression(query, (Node **) &linitial(((CoalesceExpr *) node)->args),
									  for_each_row);
		case T_FuncExpr:
			return find_in_list(query, ((FuncExpr *) node)->args, for_each_row);
		case T_OpExpr:
			return find_in_list(query, ((OpExpr *) node)->args, for_each_row);
		default:
			return NIL;
	}
}

/* Whether a query takes every row of a single relation through its select list. */
static bool
reads_one_relation(const Query *query)
{
	List *from = query->jointree->fromlist;

	return query->limitCount == NULL && list_length(from) == 1 &&
		   IsA(linitial(from), RangeTblRef) && !checkExprHasSubLink(query->jointree->quals);
}

/*
 * The subqueries to rewrite, at any depth; none under a row lock, which rechecks a subquery but not
 * a join. needed has the numbers of the columns that are sure to be computed, or 0 for all.
 */
static List *
find_in_query(Query *query, const Bitmapset *needed)
{
	bool grouped = query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
				   query->havingQual != NULL;
	Bitmapset *used = NULL;
	List *sites = NIL;
	ListCell *target;
	ListCell *cell;

	check_stack_depth();
	if ((query->commandType != CMD_SELECT && query->commandType != CMD_INSERT) ||
		query->rowMarks != NIL)
		return NIL;
	foreach (target, query->jointree->fromlist != NIL ? query->targetList : NIL)
		foreach (cell, find_in_expression(query, (Node **) &lfirst(target), !grouped))
		{
			Site *site = lfirst(cell);
			const Var *column = (const Var *) *site->location;

			site->is_certain = reads_one_relation(query) &&
							   (bms_is_member(0, needed) ||
								bms_is_member(lfirst_node(TargetEntry, target)->resno, needed));
			if (!IsA(column, Var) && query->commandType == CMD_SELECT)
				sites = lappend(sites, site);
			else if (IsA(column, Var) && site->is_certain && column->varlevelsup == 0 &&
					 column->varattno >= 0)
				used = bms_add_member(used, column->varattno);
		}
	foreach (cell, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_SUBQUERY)
			sites = list_concat(sites, find_in_query(entry->subquery, used));
	}
	foreach (cell, query->cteList)
		sites = list_concat(
			sites, find_in_query((Query *) lfirst_node(CommonTableExpr, cell)->ctequery, NULL));
	return sites;
}

/* Whether any level has a subquery in an expression. This spares most statements the search. */
static bool
has_sublinks(const Query *query)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY &&
			has_sublinks(lfirst_node(RangeTblEntry, cell)->subquery))
			return true;
	foreach (cell, query->cteList)
		if (has_sublinks((Query *) lfirst_node(CommonTableExpr, cell)->ctequery))
			return true;
	return query->hasSubLinks;
}

static int
add_entry(Query *query, RangeTblEntry *entry)
{
	query->rtable = lappend(query->rtable, entry);
	return list_length(query->rtable);
}

/* Moves a site's subquery into FROM. It stays as deep, so its outer references stay right. */
static void
rewrite_as_join(const Site *site)
{
	Query *query = site->query;
	Query *subquery = (Query *) ((SubLink *) *site->location)->subselect;
	ParseNamespaceItem *item = addRangeTableEntryForSubquery(make_parsestate(NULL), subquery,
															 makeAlias("nearest", NIL), true, true);
	RangeTblEntry *join_entry = makeNode(RangeTblEntry);
	RangeTblRef *right = makeNode(RangeTblRef);
	JoinExpr *join = makeNode(JoinExpr);
	Var *column;

	GJ_ENSURE(query->commandType == CMD_SELECT && query->rowMarks == NIL);
	right->rtindex = add_entry(query, item->p_rte);
	join_entry->rtekind = RTE_JOIN;
	join_entry->jointype = join->jointype = JOIN_LEFT;
	join_entry->eref = makeAlias("unnamed_join", NIL);
	join->rtindex = add_entry(query, join_entry);
	join->larg = (Node *) query->jointree;
	join->rarg = (Node *) right;
	query->jointree = makeFromExpr(list_make1(join), NULL);

	column = makeVarFromTargetEntry(right->rtindex, linitial(subquery->targetList));
#if PG_VERSION_NUM >= 160000
	column->varnullingrels = bms_make_singleton(join->rtindex);
#endif
	*site->location = (Node *) column;
}

/* As a join, the subquery may also be run for rows that the statement would have dropped first. */
static const char *
find_obstacle(const Site *site)
{
	Query *subquery = (Query *) ((SubLink *) *site->location)->subselect;
	const char *obstacle = gj_knn_obstacle(subquery);
	List *expressions = list_make2(subquery->targetList, subquery->jointree->quals);

	if (obstacle == NULL && !site->is_certain &&
		gj_risk(NULL, eval_const_expressions(NULL, (Node *) expressions)) == GJ_RISK_REAL)
		return "The scalar subquery could fail for a row that does not need it.";
	return obstacle;
}

Query *
gj_join_scalar_subqueries(Query *statement, int options)
{
	Query *copy;
	bool changed = false;
	ListCell *cell;

	if (!has_sublinks(statement) || find_in_query(statement, NULL) == NIL)
		return NULL;

	/* Every declared cursor has this option. */
	if ((options & CURSOR_OPT_FAST_PLAN) && !gj_force)
	{
		gj_explain_choice(GJ_KNN_JOIN_NAME, false,
						  "A cursor over a join cannot be used in WHERE CURRENT OF.");
		return NULL;
	}

	copy = copyObject(statement);
	foreach (cell, find_in_query(copy, bms_make_singleton(0)))
	{
		const Site *site = lfirst(cell);
		const char *obstacle = find_obstacle(site);

		if (obstacle != NULL)
			gj_explain_choice(GJ_KNN_JOIN_NAME, false, "%s", obstacle);
		else
			rewrite_as_join(site);
		changed |= obstacle == NULL;
	}
	return changed ? copy : NULL;
}
