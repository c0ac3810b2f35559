/*
 * decorrelate.c
 *		From a lateral subquery to a table that can be read once.
 *
 * The table is the subquery's FROM list with the conditions that do not mention the outer row. It
 * is planned as a subquery of its own, so privileges, row security and security barriers are the
 * planner's business as ever, and the rest of the subquery sees only the rows that they let out.
 * Whether the order is by a distance is left to order.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/subselect.h"
#include "optimizer/tlist.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "nodes/knn/plan/decorrelate.h"
#include "nodes/knn/plan/native_plan.h"
#include "nodes/shared/errors/risk.h"
#include "nodes/shared/plan/orientation.h"
#include "nodes/shared/plan/tree.h"
#include "support/compat.h"
#include "support/ensure.h"

typedef struct Lifter
{
	PlannerInfo *root;
	Query *table;
	Index table_index;
	Index inside; /* the subqueries of an expression that have been entered */
} Lifter;

/* Whether some correlated condition may reject many rows. One like b.id <> a.id does not. */
static bool
has_selective_correlation(Query *subquery)
{
	ListCell *cell;

	foreach (cell, gj_conjuncts(subquery->jointree->quals))
	{
		const OpExpr *clause = lfirst(cell);

		if (contain_vars_of_level(lfirst(cell), 1) &&
			!(IsA(clause, OpExpr) && strcmp(get_opname(clause->opno), "<>") == 0))
			return true;
	}
	return false;
}

/* A condition that can fail is taken out of the table, to run only on rows that pass the others. */
static bool
must_wait(Node *condition, void *root)
{
	return !checkExprHasSubLink(condition) && gj_can_fail(NULL, gj_fold_constants(root, condition));
}

static char *
column_name(const Query *table, const Var *column)
{
	RangeTblEntry *entry = rt_fetch(column->varno, table->rtable);

	return pstrdup(column->varattno == InvalidAttrNumber
					   ? entry->eref->aliasname
					   : get_rte_attribute_name(entry, column->varattno));
}

/* Makes the table return each of its own columns that an expression uses. */
static Node *
refer_to_table(Node *node, Lifter *lifter)
{
	Query *table = lifter->table;
	TargetEntry *column;
	Var *reference;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
	{
		lifter->inside++;
		node = (Node *) query_tree_mutator((Query *) node, refer_to_table, lifter, 0);
		lifter->inside--;
		return node;
	}
	if (!IsA(node, Var) || ((Var *) node)->varlevelsup != lifter->inside)
		return expression_tree_mutator(node, refer_to_table, lifter);

	node = copyObject(node);
	((Var *) node)->varlevelsup = 0;
	column = tlist_member((Expr *) node, table->targetList);
	if (column == NULL)
	{
		column = makeTargetEntry((Expr *) node, (AttrNumber) (list_length(table->targetList) + 1),
								 column_name(table, (Var *) node), false);
		table->targetList = lappend(table->targetList, column);
	}
	reference = makeVarFromTargetEntry((int) lifter->table_index, column);
	reference->varlevelsup = lifter->inside + 1;
	return (Node *) reference;
}

/*
 * Moves an expression of the subquery out to the query around it, and does what the planner has
 * already done to the expressions there.
 */
static Expr *
lift(Lifter *lifter, Node *expression, bool is_condition)
{
	Node *lifted = refer_to_table(expression, lifter);

	IncrementVarSublevelsUp(lifted, -1, 1);
	lifted = gj_fold_constants(lifter->root, lifted);
	if (is_condition)
		lifted = (Node *) canonicalize_qual((Expr *) lifted, false);
	convert_saop_to_hashed_saop(lifted);
	lifted = SS_process_sublinks(lifter->root, lifted, is_condition);
	return (Expr *) SS_replace_correlation_vars(lifter->root, lifted);
}

static Expr *
lift_limit(Lifter *lifter, Node *limit)
{
	return limit != NULL ? lift(lifter, limit, false)
						 : (Expr *) makeNullConst(INT8OID, -1, InvalidOid);
}

List *
gj_knn_conditions_on(const RelOptInfo *lateral)
{
	return list_concat(extract_actual_clauses(lateral->baserestrictinfo, true),
					   extract_actual_clauses(lateral->baserestrictinfo, false));
}

static List *
used_columns(const RelOptInfo *lateral)
{
	List *conditions = gj_knn_conditions_on(lateral);

	return list_concat_unique(list_copy(lateral->reltarget->exprs),
							  pull_var_clause((Node *) conditions, 0));
}

/* A column of the subquery, or its whole row. */
static Node *
output_expression(const RangeTblEntry *entry, const Var *column)
{
	RowExpr *row;
	ListCell *cell;

	if (column->varattno != InvalidAttrNumber)
		return (Node *) get_tle_by_resno(entry->subquery->targetList, column->varattno)->expr;

	row = makeNode(RowExpr);
	foreach (cell, entry->subquery->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			row->args = lappend(row->args, lfirst_node(TargetEntry, cell)->expr);
	row->row_typeid = RECORDOID;
	row->row_format = COERCE_IMPLICIT_CAST;
	row->colnames = entry->eref->colnames;
	row->location = -1;
	return (Node *) row;
}

/* Moves equalities to the end, where the planner puts them among a scan's conditions. */
static List *
equalities_last(List *conditions)
{
	List *others = NIL;
	List *equalities = NIL;
	ListCell *cell;

	foreach (cell, conditions)
	{
		const OpExpr *clause = lfirst(cell);
		List **list =
			IsA(clause, OpExpr) && op_mergejoinable(clause->opno, exprType(linitial(clause->args)))
				? &equalities
				: &others;

		*list = lappend(*list, lfirst(cell));
	}
	return list_concat(others, equalities);
}

GjKnnQuery *
gj_knn_decorrelate(PlannerInfo *root, RelOptInfo *lateral)
{
	const RangeTblEntry *entry = root->simple_rte_array[lateral->relid];
	Query *subquery = entry->subquery;
	GjKnnQuery *query = palloc0(sizeof(GjKnnQuery));
	Lifter lifter = {root, copyObject(subquery), list_length(root->parse->rtable) + 1};
	List *filters;
	ListCell *cell;

	query->spares_rows = gj_native_plan_is_ordered(lateral) || has_selective_correlation(subquery);
	filters = gj_reduce_to_table(lifter.table, query->spares_rows ? must_wait : NULL, root);
	query->table = lifter.table;
	query->table_index = lifter.table_index;
	query->sort_clauses = subquery->sortClause;
	foreach (cell, get_sortgrouplist_exprs(subquery->sortClause, subquery->targetList))
		query->sort_keys = lappend(query->sort_keys, lift(&lifter, lfirst(cell), false));
	if (filters != NIL)
		filters = make_ands_implicit(lift(&lifter, (Node *) make_ands_explicit(filters), true));
	query->filters = gj_can_fail(root, filters) ? equalities_last(filters) : filters;
	query->columns = used_columns(lateral);
	foreach (cell, query->columns)
		query->outputs = lappend(
			query->outputs, lift(&lifter, output_expression(entry, lfirst_node(Var, cell)), false));
	query->offset = lift_limit(&lifter, subquery->limitOffset);
	query->count = lift_limit(&lifter, subquery->limitCount);
	query->with_ties = subquery->limitOption == LIMIT_OPTION_WITH_TIES;
	if (gj_subquery_marks(subquery) & GJ_MARK_OVERALL)
		query->overall_join = root->all_baserels;
	return query;
}

/* Names the table after the first one in its FROM list, which is how EXPLAIN should show it. */
static RangeTblEntry *
make_entry(Query *table)
{
	RangeTblEntry *first = linitial(table->rtable);

	return addRangeTableEntryForSubquery(make_parsestate(NULL), table,
										 makeAlias(first->eref->aliasname, NIL), false, true)
		->p_rte;
}

RelOptInfo *
gj_knn_plan_table(PlannerInfo *root, GjKnnQuery *query)
{
	List *filters = query->filters;
	RangeTblEntry *entry = make_entry(query->table);
	int index = (int) query->table_index;
	RelOptInfo *rel;
	RelOptInfo *result;
	ListCell *cell;

	(void) gj_add_range_entry(root, entry);
	GJ_ENSURE(list_length(root->parse->rtable) == index);
	rel = build_simple_rel(root, index, NULL);

	/* The join search ignores relations of this kind, as it does a table's partitions. */
	rel->reloptkind = RELOPT_OTHER_MEMBER_REL;
	foreach (cell, query->table->targetList)
		rel->reltarget->exprs =
			lappend(rel->reltarget->exprs, makeVarFromTargetEntry(index, lfirst(cell)));

	rel->subroot = gj_plan_subquery(root, copyObject(query->table));
	result = fetch_upper_rel(rel->subroot, UPPERREL_FINAL, NULL);
	set_subquery_size_estimates(root, rel);
	rel->consider_parallel = result->consider_parallel;
	foreach (cell, result->pathlist)
		add_path(rel, gj_subquery_scan_path(root, rel, lfirst(cell)));
	foreach (cell, result->partial_pathlist)
		add_partial_path(rel, gj_subquery_scan_path(root, rel, lfirst(cell)));
	set_cheapest(rel);

	/* The cost of a filter on an array depends on the table's statistics. */
	query->filters = NIL;
	foreach (cell, filters)
		query->filters = gj_insert_by_cost(root, query->filters, lfirst(cell));
	return rel;
}
