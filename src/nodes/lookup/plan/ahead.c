/*
 * ahead.c
 *		Making sure that to read rows ahead raises no new error, and calls nothing out of turn.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "nodes/lookup/plan/ahead.h"
#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/plan/path.h"
#include "nodes/shared/plan/tree.h"
#include "support/compat.h"

bool
gj_result_may_go_unread(const PlannerInfo *root)
{
	PlannerInfo bare = *root;

	bare.parse = makeNode(Query);
	bare.query_pathkeys = NIL;
	return gj_may_stop_early(&bare) ||
		   (root->parent_root != NULL && root->parse->sortClause != NIL);
}

/* Whether a path is a window that stops once a condition on a rank or a count fails. */
static bool
is_stopping_window(const Path *path)
{
	return IsA(path, WindowAggPath) && gj_run_condition((const WindowAggPath *) path) != NIL;
}

bool
gj_reads_all_first(const Path *path, int input)
{
	const MergePath *merge = (const MergePath *) path;

	if (IsA(path, MergePath) && input == 0 && gj_sorts_outer_incrementally(merge))
		return false;
	if (IsA(path, MergePath))
		return (input == 0 ? merge->outersortkeys : merge->innersortkeys) != NIL;
	return IsA(path, SortPath) || (IsA(path, HashPath) && input > 0) ||
		   (IsA(path, AggPath) && ((const AggPath *) path)->aggstrategy != AGG_SORTED);
}

bool
gj_input_may_go_unread(const Path *path, int input, bool may_go_unread)
{
	if (gj_reads_all_first(path, input) || IsA(path, ModifyTablePath))
		return false;
	return may_go_unread || IsA(path, LimitPath) || IsA(path, MergePath) ||
		   (IsA(path, NestPath) && input > 0) || is_stopping_window(path);
}

List *
gj_input_columns(Path *path)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, gj_path_inputs(path))
		columns = list_concat(columns, (*(Path **) lfirst(cell))->pathtarget->exprs);
	return columns;
}

bool
gj_is_among(Node *expression, List *columns)
{
	return IsA(expression, Var) || IsA(expression, PlaceHolderVar)
			   ? gj_shares_column(list_make1(expression), columns)
			   : list_member(columns, expression);
}

List *
gj_own_entries(Path *path)
{
	List *columns = gj_input_columns(path);
	List *entries = NIL;
	ListCell *cell;

	foreach (cell, path->pathtarget->exprs)
		if (!IsA(lfirst(cell), Var) && !gj_is_among(lfirst(cell), columns))
			entries = lappend(entries, lfirst(cell));
	return entries;
}

static bool
has_volatile_subplan(Node *node, PlannerInfo *root)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_volatile_subplan, root, 0);
	if (IsA(node, SubPlan) &&
		gj_calls_volatile(
			root, list_nth_node(PlannerInfo, root->glob->subroots, ((SubPlan *) node)->plan_id - 1)
					  ->parse))
		return true;
	return expression_tree_walker(node, has_volatile_subplan, root);
}

bool
gj_calls_volatile(PlannerInfo *root, void *expression)
{
	return contain_volatile_functions(expression) || has_volatile_subplan(expression, root);
}

/* The queries and functions that a scan runs as it goes. */
static List *
sources_of(PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
	List *sources =
		list_make3(entry->subquery, entry->values_lists, entry->lateral ? entry->functions : NIL);
	ListCell *cell;

	/* One WITH query may read another. */
	for (; root != NULL && (entry->rtekind == RTE_CTE || entry->rtekind == RTE_SUBQUERY);
		 root = root->parent_root)
		foreach (cell, root->parse->cteList)
			sources = lappend(sources, lfirst_node(CommonTableExpr, cell)->ctequery);
	return sources;
}

static List *
conditions_of(PlannerInfo *root, Path *path)
{
	List *restrictions = path->param_info != NULL ? path->param_info->ppi_clauses : NIL;
	List *inputs = gj_path_inputs(path);
	ListCell *cell;

	if (IsA(path, AggPath))
		return ((AggPath *) path)->qual;
	if (IsA(path, GroupPath))
		return ((GroupPath *) path)->qual;
	if (IsA(path, GroupingSetsPath))
		return ((GroupingSetsPath *) path)->qual;
	if (IsA(path, WindowAggPath))
		return ((WindowAggPath *) path)->qual;
	if (IsA(path, NestPath) || IsA(path, HashPath) || IsA(path, MergePath))
		restrictions = ((JoinPath *) path)->joinrestrictinfo;
	foreach (cell, IsA(path, CustomPath) ? inputs : NIL)
		restrictions = list_concat_copy(restrictions, (*(Path **) lfirst(cell))->parent->joininfo);
	if (inputs != NIL || !IS_SIMPLE_REL(path->parent))
		return extract_actual_clauses(restrictions, false);
	return list_concat(extract_actual_clauses(
						   list_concat_copy(restrictions, path->parent->baserestrictinfo), false),
					   sources_of(root, path->parent));
}

/* All that a path may evaluate after it has returned its first row. */
static List *
evaluated_later(PlannerInfo *root, Path *path)
{
	List *expressions = list_copy(conditions_of(root, path));
	ListCell *cell;

	check_stack_depth();
	foreach (cell, gj_own_entries(path))
		expressions = lappend(expressions, IsA(lfirst(cell), PlaceHolderVar)
											   ? lfirst_node(PlaceHolderVar, cell)->phexpr
											   : lfirst(cell));
	foreach (cell, gj_path_inputs(path))
		if (!gj_reads_all_first(path, foreach_current_index(cell)))
			expressions = list_concat(expressions, evaluated_later(root, *(Path **) lfirst(cell)));
	return expressions;
}

/*
 * Whether a volatile function that gets the level's rows could notice how far they have been read.
 */
static bool
has_volatile_consumer(PlannerInfo *root, List *filters)
{
	const Query *query = root->parse;

	return root->parent_root != NULL || query->commandType != CMD_SELECT ||
		   gj_calls_volatile(root, list_make3(query->targetList, query->havingQual, filters)) ||
		   (bms_membership(root->all_baserels) == BMS_MULTIPLE &&
			gj_calls_volatile(root, query->jointree));
}

const char *
gj_read_ahead_obstacle(PlannerInfo *root, Path *path, List *filters, bool may_go_unread)
{
	List *ahead = list_difference_ptr(evaluated_later(root, path), filters);

	if (gj_calls_volatile(root, ahead) && (may_go_unread || has_volatile_consumer(root, filters)))
		return "To read the outer rows ahead would change when a volatile function is called. "
			   "Store them in a table first.";
	if (may_go_unread && gj_can_fail(root, ahead))
		return "An expression of the outer rows could fail for those that may never be read. Put "
			   "the rows, with any LIMIT, in a subquery in FROM.";
	return NULL;
}

/*
 * SQL promises no order here. But a write is quick only in the table's order, and people do number
 * rows by a sequence or an empty window, or count on the order of a subquery.
 */
bool
gj_order_is_unnoticed(PlannerInfo *root, const Path *path)
{
	for (const PlannerInfo *level = root; level != NULL; level = level->parent_root)
		if (level->parse->commandType != CMD_SELECT || level->parse->rowMarks != NIL ||
			level->parse->hasWindowFuncs || gj_calls_volatile(root, level->parse->targetList))
			return false;
	return path->pathtype == T_SeqScan;
}
