/*
 * ranks.c
 *		The wordings that need only the nearest pairs: windows, DISTINCT ON, min or max, and LIMIT.
 *
 * Each is read into a GjRanking, for keep_nearest.c. Every statement comes here, so nothing is
 * copied or looked up until a sort key turns out to depend on two relations.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "rewrites/keep_nearest.h"
#include "rewrites/rank_bound.h"
#include "rewrites/ranks.h"
#include "rewrites/split_join.h"
#include "support/compat.h"

typedef struct Aggregates
{
	Index depth;
	List *found;
} Aggregates;

static bool
is_grouped(const Query *query)
{
	return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		   query->havingQual != NULL;
}

/* Takes a ranking's keys from sort clauses, if the one at first may be a distance. */
static bool
read_order(const GjLevel *level, List *clauses, int first, GjRanking *ranking)
{
	List *targets = level->query->targetList;

	if (first >= list_length(clauses) ||
		!gj_may_be_distance(level, get_sortgroupclause_expr(list_nth(clauses, first), targets)))
		return false;
	ranking->orders = list_copy_tail(clauses, first);
	ranking->keys = get_sortgrouplist_exprs(ranking->orders, targets);
	return true;
}

/* Whether a window function's value depends on no row that comes later in a window's order. */
static bool
only_looks_back(const Query *query, const WindowFunc *function, const WindowClause *window)
{
	const WindowClause *own = list_nth(query->windowClause, (int) function->winref - 1);

	return (function->winfnoid == F_ROW_NUMBER || function->winfnoid == F_RANK_ ||
			function->winfnoid == F_DENSE_RANK_) &&
		   equal(own->partitionClause, window->partitionClause) &&
		   equal(own->orderClause, window->orderClause);
}

/* Sets the count from the first column that is a rank in the window, and that has a bound. */
static void
read_rank_bound(const GjLevel *level, const WindowClause *window, GjRanking *ranking)
{
	ListCell *cell;

	foreach (cell, level->query->targetList)
	{
		const TargetEntry *target = lfirst(cell);
		const WindowFunc *function = (const WindowFunc *) target->expr;

		if (IsA(function, FuncExpr) && ((const FuncExpr *) function)->funcid == F_INT4_INT8)
			function = linitial(((const FuncExpr *) function)->args);
		if (!IsA(function, WindowFunc) || !only_looks_back(level->query, function, window))
			continue;
		ranking->count = gj_rank_bound(level, target->resno);
		ranking->with_ties = function->winfnoid != F_ROW_NUMBER;
		if (function->winfnoid == F_DENSE_RANK_ && !equal(ranking->count, gj_row_count(1)))
			ranking->count = NULL;
		if (ranking->count != NULL)
			return;
	}
	ranking->obstacle =
		"No condition around the query keeps only a row_number() or a rank() up to "
		"a constant or a parameter, or a dense_rank() of 1, with no volatile function.";
}

static bool
find_window_calls(Node *node, List **calls)
{
	if (node != NULL && IsA(node, WindowFunc))
		*calls = lappend(*calls, node);
	return expression_tree_walker(node, find_window_calls, (void *) calls);
}

static bool
read_window(const GjLevel *level, GjRanking *ranking)
{
	Query *query = level->query;
	const WindowClause *window = NULL;
	List *calls = NIL;
	ListCell *cell;

	foreach (cell, query->windowClause)
		if (window == NULL &&
			read_order(level, lfirst_node(WindowClause, cell)->orderClause, 0, ranking))
			window = lfirst(cell);
	if (window == NULL)
		return false;
	ranking->groups = get_sortgrouplist_exprs(window->partitionClause, query->targetList);
	read_rank_bound(level, window, ranking);

	(void) find_window_calls((Node *) query->targetList, &calls);
	foreach (cell, calls)
		if (!only_looks_back(query, lfirst(cell), window))
			ranking->obstacle = "Another window function may need the farther pairs too.";
	if (query->hasDistinctOn || query->limitCount != NULL || query->limitOffset != NULL)
		ranking->obstacle = "DISTINCT ON, LIMIT or OFFSET comes before the condition on the rank.";
	return true;
}

/* ORDER BY begins with the items of DISTINCT ON, unless it has no others. */
static bool
read_distinct(const GjLevel *level, GjRanking *ranking)
{
	const Query *query = level->query;
	int first = 0;

	while (first < list_length(query->sortClause) &&
		   get_sortgroupref_clause_noerr(
			   list_nth_node(SortGroupClause, query->sortClause, first)->tleSortGroupRef,
			   query->distinctClause) != NULL)
		first++;
	if (!read_order(level, query->sortClause, first, ranking))
		return false;
	ranking->groups = get_sortgrouplist_exprs(query->distinctClause, query->targetList);
	ranking->count = gj_row_count(1);
	return true;
}

static bool
read_limit(const GjLevel *level, GjRanking *ranking)
{
	const Query *query = level->query;

	if (query->limitCount == NULL || !read_order(level, query->sortClause, 0, ranking))
		return false;
	ranking->count = gj_limit_bound(query);
	ranking->with_ties = query->limitOption == LIMIT_OPTION_WITH_TIES;
	ranking->is_limit = true;
	if (ranking->count == NULL)
		ranking->obstacle = "The LIMIT or the OFFSET is not a constant or a parameter.";
	if (query->distinctClause != NIL)
		ranking->obstacle = "DISTINCT comes before the LIMIT.";
	return true;
}

/* A level's aggregates may also stand in its subqueries. */
static bool
find_aggregates(Node *node, Aggregates *aggregates)
{
	if (node == NULL)
		return false;
	if (IsA(node, Aggref) && ((Aggref *) node)->agglevelsup == aggregates->depth)
		aggregates->found = lappend(aggregates->found, node);
	if (!IsA(node, Query))
		return expression_tree_walker(node, find_aggregates, aggregates);
	aggregates->depth++;
	(void) query_tree_walker((Query *) node, find_aggregates, aggregates, 0);
	aggregates->depth--;
	return false;
}

static bool
is_builtin(const Aggref *aggregate, const char *name)
{
	return aggregate->aggfnoid < FirstGenbkiObjectId &&
		   strcmp(get_func_name(aggregate->aggfnoid), name) == 0;
}

static bool
is_min_or_max(const Aggref *aggregate)
{
	return aggregate->agglevelsup == 0 &&
		   (is_builtin(aggregate, "min") || is_builtin(aggregate, "max"));
}

static Node *
argument_of(const Aggref *aggregate)
{
	return (Node *) linitial_node(TargetEntry, aggregate->args)->expr;
}

/* min and max skip NULLs, and take NaN for the greatest number, as a sort does. */
static SortGroupClause *
order_of(const Aggref *aggregate)
{
	SortGroupClause *order = makeNode(SortGroupClause);
	bool is_max = is_builtin(aggregate, "max");
	Oid less;
	Oid greater;

	get_sort_group_operators(exprType(argument_of(aggregate)), false, false, false, &less,
							 &order->eqop, &greater, &order->hashable);
	order->sortop = is_max ? greater : less;
	gj_set_reverse_sort(order, is_max);
	return order;
}

/* Another min or max sees each outer row still, so it may use what a group may: the outer side. */
static bool
read_aggregates(const GjLevel *level, GjRanking *ranking)
{
	const Query *query = level->query;
	Aggregates aggregates = {0};
	const Aggref *nearest = NULL;
	ListCell *cell;

	(void) find_aggregates((Node *) query->targetList, &aggregates);
	(void) find_aggregates(query->havingQual, &aggregates);
	foreach (cell, aggregates.found)
		if (nearest == NULL && list_length(lfirst_node(Aggref, cell)->args) == 1 &&
			gj_may_be_distance(level, argument_of(lfirst(cell))) && is_min_or_max(lfirst(cell)))
			nearest = lfirst(cell);
	if (nearest == NULL)
		return false;
	*ranking =
		(GjRanking){list_copy(gj_grouped_expressions(query)), list_make1(argument_of(nearest)),
					list_make1(order_of(nearest)), gj_row_count(1), .is_aggregate = true};
	if (ranking->groups == NIL)
		ranking->groups = get_sortgrouplist_exprs(query->groupClause, query->targetList);
	foreach (cell, aggregates.found)
		if (!is_min_or_max(lfirst(cell)) || lfirst_node(Aggref, cell)->aggfilter != NULL)
			ranking->obstacle = "Another aggregate, or a FILTER, may need the farther pairs too.";
		else if (!equal(lfirst(cell), nearest))
			ranking->groups = lappend(ranking->groups, argument_of(lfirst(cell)));
	return true;
}

/* Only the first step after WHERE counts: grouping, windows, DISTINCT ON, or else the limit. */
static bool
read_ranking(const GjLevel *level, GjRanking *ranking)
{
	const Query *query = level->query;

	if (query->commandType != CMD_SELECT || query->setOperations != NULL)
		return false;
	if (is_grouped(query))
		return query->hasAggs && read_aggregates(level, ranking);
	if (query->hasWindowFuncs)
		return read_window(level, ranking);
	return query->hasDistinctOn ? read_distinct(level, ranking) : read_limit(level, ranking);
}

static void
visit(const GjLevel *level, void *context)
{
	GjPass *pass = context;
	GjRanking ranking = {0};

	if (!read_ranking(level, &ranking))
		return;
	if (level->query->hasTargetSRFs && !ranking.is_aggregate)
		ranking.obstacle = "The query selects a set-returning function.";
	pass->has_found |= gj_keep_nearest(level, &ranking, pass->should_change);
}

Query *
gj_limit_ranked_pairs(Query *statement, int options)
{
	return gj_rewrite_levels(statement, visit);
}
