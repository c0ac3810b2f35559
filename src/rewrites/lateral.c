/*
 * lateral.c
 *		From "a JOIN b ON c" to "a JOIN LATERAL (SELECT ... FROM b WHERE c ORDER BY ... LIMIT k)".
 *
 * The subquery's range table is numbered like the level's. Each entry is in use in just one of the
 * two, so its permissions and its row security apply once, as before.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "nodes/shared/errors/risk.h"
#include "rewrites/columns.h"
#include "rewrites/lateral.h"
#include "spellings/nearest_subquery.h"
#include "support/compat.h"

typedef struct Replacement
{
	Node *expression;
	Var *column;
} Replacement;

static GjRisk
risk_of(void *expression)
{
	return gj_risk(NULL, eval_const_expressions(NULL, expression));
}

static Cost
cost_of(Node *condition)
{
	QualCost cost = {0};

	if (!checkExprHasSubLink(condition))
		cost_qual_eval_node(&cost, eval_const_expressions(NULL, condition), NULL);
	return cost.per_tuple;
}

static bool
is_operator(Node *condition, const char *name)
{
	return is_opclause(condition) && strcmp(get_opname(((OpExpr *) condition)->opno), name) == 0;
}

/* Whether a join may test a condition ahead of its turn: as a table's filter, or as a key. */
static bool
may_come_first(Node *condition, const GjSplitJoin *split)
{
	Bitmapset *relations = gj_relations_in(condition);

	if (!bms_overlap(relations, split->inner) || bms_is_subset(relations, split->inner))
		return bms_overlap(relations, split->inner);
	return is_operator(condition, "=") ||
		   (!is_operator(condition, "<>") && risk_of(condition) == GJ_RISK_NONE);
}

/* Whether a scan, which goes by their costs, tests a condition after all of that kind. */
static bool
is_tested_last(Node *condition, const GjSplitJoin *split)
{
	ListCell *cell;

	foreach (cell, split->conditions[GJ_INNER])
		if (lfirst(cell) != condition && may_come_first(lfirst(cell), split) &&
			(checkExprHasSubLink(lfirst(cell)) || cost_of(lfirst(cell)) >= cost_of(condition)))
			return false;
	return true;
}

/*
 * A join tests a pair after the filters of both tables and after its hashed keys. The subquery has
 * all its conditions in one scan. A join may also never read a row for which an index finds no
 * partner, or any row of one side if the other is empty.
 */
const char *
gj_lateral_obstacle(const GjSplitJoin *split)
{
	static const char *const can_fail =
		"A condition could fail for rows on which PostgreSQL's own plan does not test it.";
	List *conditions = split->conditions[GJ_INNER];
	bool is_selective = false;
	GjRisk of_inner = GJ_RISK_NONE;
	ListCell *cell;

	foreach (cell, conditions)
	{
		Node *condition = lfirst(cell);
		GjRisk risk = risk_of(condition);

		if (bms_is_subset(gj_relations_in(condition), split->inner))
		{
			of_inner = Max(of_inner, risk);
			continue;
		}
		is_selective |= !is_operator(condition, "<>");
		if (risk == GJ_RISK_REAL ||
			(risk == GJ_RISK_REMOTE &&
			 (!IsA(split->trees[GJ_INNER], RangeTblRef) || !is_tested_last(condition, split))))
			return can_fail;
	}
	if ((is_selective && of_inner == GJ_RISK_REAL) ||
		risk_of(split->conditions[GJ_OUTER]) == GJ_RISK_REAL)
		return can_fail;
	return NULL;
}

static RangeTblEntry *
join_entry(JoinType type)
{
	RangeTblEntry *entry = gj_unused_entry("unnamed_join");

	entry->rtekind = RTE_JOIN;
	entry->jointype = type;
	return entry;
}

static FromExpr *
from_where(Node *tree, List *conditions)
{
	return makeFromExpr(list_make1(tree),
						conditions != NIL ? (Node *) make_ands_explicit(conditions) : NULL);
}

/* Inside the subquery, no join pads the inner side. */
static void
forget_left_join(Var *column, const GjSplitJoin *split)
{
	gj_set_nulling_rels(column,
						bms_del_member(bms_copy(gj_nulling_rels(column)), split->left_join));
}

/* A copy of a node of the level for the subquery, in which the outer side is a level away. */
static void *
move_down(void *node, const GjSplitJoin *split)
{
	Node *copy = copyObject((Node *) node);
	ListCell *cell;

	IncrementVarSublevelsUp(copy, 1, 0);
	foreach (cell, pull_vars_of_level(copy, 1))
		if (bms_is_member(lfirst_node(Var, cell)->varno, split->inner))
		{
			lfirst_node(Var, cell)->varlevelsup--;
			forget_left_join(lfirst(cell), split);
		}
	return copy;
}

/* Makes the subquery, with no outputs yet, and takes its entries out of the level. */
static Query *
take_inner_side(Query *level, const GjSplitJoin *split)
{
	Query *subquery = makeNode(Query);
	const char *name = rt_fetch(bms_next_member(split->inner, -1), level->rtable)->eref->aliasname;
	ListCell *cell;

	subquery->commandType = CMD_SELECT;
	subquery->canSetTag = true;
	subquery->hasRowSecurity = level->hasRowSecurity;
	gj_set_permissions(subquery, level);
	foreach (cell, level->rtable)
	{
		int index = foreach_current_index(cell) + 1;
		bool is_inner = bms_is_member(index, split->inner);

		if (bms_is_member(index, split->cut_joins))
			lfirst(cell) = is_inner || bms_is_member(index, gj_members_of(split->trees[GJ_OUTER]))
							   ? join_entry(lfirst_node(RangeTblEntry, cell)->jointype)
							   : gj_unused_entry(name);
		subquery->rtable =
			lappend(subquery->rtable, is_inner ? lfirst(cell) : gj_unused_entry(name));
		if (is_inner)
			lfirst(cell) = gj_unused_entry(name);
	}
	subquery->jointree = from_where(split->trees[GJ_INNER], split->conditions[GJ_INNER]);
	subquery->hasSubLinks = checkExprHasSubLink((Node *) subquery);
	return move_down(subquery, split);
}

static Node *
replace_expression(Node *node, Replacement *replacement)
{
	if (node == NULL || IsA(node, Query))
		return (Node *) copyObject(node);
	if (equal(node, replacement->expression))
		return (Node *) copyObject(replacement->column);
	return expression_tree_mutator(node, replace_expression, replacement);
}

/* Has the level take the distance from the subquery, so that positions need not be passed up. */
static void
reuse_distance(Query *level, const GjSplitJoin *split, Node *distance, Query *subquery, int index)
{
	TargetEntry *column = gj_add_column(subquery, move_down(distance, split), "distance");
	Replacement replacement = {distance, makeVarFromTargetEntry(index, column)};

	level->targetList = (List *) replace_expression((Node *) level->targetList, &replacement);
	level->havingQual = replace_expression(level->havingQual, &replacement);
}

static void
route_inner_columns(Query *level, const GjSplitJoin *split, Query *subquery, int index, int join)
{
	List *expressions =
		list_make3(level->targetList, level->havingQual, gj_grouped_expressions(level));
	ListCell *cell;

	foreach (cell, pull_vars_of_level((Node *) expressions, 0))
	{
		Var *column = lfirst(cell);

		if (!bms_is_member(column->varno, split->inner))
			continue;
		forget_left_join(column, split);
		gj_route_column(column, subquery, index);
		gj_set_nulling_rels(column, split->keeps_unmatched ? bms_make_singleton(join) : NULL);
	}
}

Query *
gj_make_lateral(Query *level, const GjSplitJoin *split, const GjRanking *ranking)
{
	List *keys = move_down(ranking->keys, split);
	Query *subquery = take_inner_side(level, split);
	int index = list_length(level->rtable) + 1;
	JoinExpr *join = makeNode(JoinExpr);
	ListCell *key;
	ListCell *order;

	join->jointype = split->keeps_unmatched ? JOIN_LEFT : JOIN_INNER;
	join->larg = (Node *) from_where(split->trees[GJ_OUTER], split->conditions[GJ_OUTER]);
	join->rarg = gj_reference_to(index);
	join->rtindex = index + 1;
	level->jointree = from_where((Node *) join, NIL);

	if (!split->keeps_unmatched)
		reuse_distance(level, split, linitial(ranking->keys), subquery, index);
	route_inner_columns(level, split, subquery, index, join->rtindex);
	forboth (key, keys, order, ranking->orders)
		gj_add_sort_key(subquery, lfirst(key), lfirst(order));

	level->rtable = lappend(level->rtable, gj_subquery_entry(subquery, "nearest", true));
	level->rtable = lappend(level->rtable, join_entry(join->jointype));
	level->hasSubLinks = checkExprHasSubLink((Node *) level);
	return subquery;
}
