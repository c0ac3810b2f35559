/*
 * workers.c
 *		Checking that a subquery is fit for workers, although it has parameters and a LIMIT.
 *
 * The planner rules both out: it cannot tell that the worker which runs the subquery has also set
 * its parameters, nor that the rows of the LIMIT never meet those of another worker.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "utils/lsyscache.h"

#include "nodes/lookup/plan/lookup.h"
#include "nodes/lookup/plan/workers.h"
#include "nodes/shared/plan/tree.h"

/* A row takes a microsecond or two, or far longer if its position is in TOAST. */
#define ROWS_PER_WORKER 20000
#define LEAST_ROWS 100000

static bool is_fit_level(const PlannerInfo *root);

static bool
is_fit_relation(const RangeTblEntry *entry, const RelOptInfo *rel)
{
	if (entry->rtekind == RTE_RELATION)
		return entry->relkind != RELKIND_FOREIGN_TABLE && entry->tablesample == NULL &&
			   get_rel_persistence(entry->relid) != RELPERSISTENCE_TEMP;
	if (entry->rtekind == RTE_SUBQUERY)
		return rel->subroot == NULL || is_fit_level(rel->subroot);
	return entry->rtekind == RTE_FUNCTION || entry->rtekind == RTE_VALUES ||
		   entry->rtekind == RTE_RESULT;
}

static bool
is_fit_level(const PlannerInfo *root)
{
	check_stack_depth();
	for (int index = 1; index < root->simple_rel_array_size; index++)
		if (root->simple_rel_array[index] != NULL &&
			!is_fit_relation(root->simple_rte_array[index], root->simple_rel_array[index]))
			return false;
	return !root->parse->hasSubLinks && root->parse->cteList == NIL && root->init_plans == NIL &&
		   root->minmax_aggs == NIL && root->parse->setOperations == NULL;
}

static bool
is_restricted(Oid function, void *unused)
{
	return func_parallel(function) != PROPARALLEL_SAFE;
}

/* A domain's constraints may call anything. */
static bool
needs_leader(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, needs_leader, NULL, 0);
	return IsA(node, CoerceToDomain) || check_functions_in_node(node, is_restricted, NULL) ||
		   expression_tree_walker(node, needs_leader, NULL);
}

/* A path and all below it, in subqueries too. */
static List *
steps_of(Path *path)
{
	List *steps = list_make1(path);
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, SubqueryScanPath))
		return list_concat(steps, steps_of(((SubqueryScanPath *) path)->subpath));
	foreach (cell, gj_path_inputs(path))
		steps = list_concat(steps, steps_of(*(Path **) lfirst(cell)));
	return steps;
}

/* Every step is marked, since the planner drops a top one that turns out to do nothing. */
static void
mark_as_safe(Path *path)
{
	List *steps = steps_of(path);
	ListCell *cell;

	foreach (cell, steps)
		if (IsA(lfirst(cell), GatherPath) || IsA(lfirst(cell), GatherMergePath))
			return;
	foreach (cell, steps)
		((Path *) lfirst(cell))->parallel_safe = true;
}

static bool
has_conditions(const Node *item)
{
	ListCell *cell;

	if (IsA(item, JoinExpr))
		return has_conditions(((const JoinExpr *) item)->larg) ||
			   has_conditions(((const JoinExpr *) item)->rarg);
	foreach (cell, IsA(item, FromExpr) ? ((const FromExpr *) item)->fromlist : NIL)
		if (has_conditions(lfirst(cell)))
			return true;
	return IsA(item, FromExpr) && ((const FromExpr *) item)->quals != NULL;
}

static bool
is_one_item(const Node *item)
{
	while (IsA(item, FromExpr) && list_length(((const FromExpr *) item)->fromlist) == 1)
		item = linitial(((const FromExpr *) item)->fromlist);
	return IsA(item, RangeTblRef);
}

/*
 * Whether a level could end with partial paths in several orders. A costly subquery makes them cost
 * about the same. Below the top level, the planner then frees one, although a Gather still reads
 * it.
 */
static bool
may_free_partial_path(const PlannerInfo *level)
{
	const Query *query = level->parse;

	return level->parent_root != NULL && !query->hasAggs &&
		   (!is_one_item((Node *) query->jointree) || query->sortClause != NIL ||
			level->parent_root->parse->setOperations != NULL);
}

/* Workers are planned only for a large table. They are sure to pay if all its rows are needed. */
static bool
is_fit_driver(const PlannerInfo *driver)
{
	for (const PlannerInfo *above = driver->parent_root; above != NULL; above = above->parent_root)
		if (above->plan_params != NIL)
			return false;
	return driver->glob->parallelModeOK && !may_free_partial_path(driver) &&
		   driver->parse->limitCount == NULL && driver->tuple_fraction == 0 &&
		   !has_conditions((Node *) driver->parse->jointree);
}

void
gj_let_workers_look_up(PlannerInfo *root, RelOptInfo *final)
{
	bool is_anchor = false;
	ListCell *cell;

	foreach (cell, gj_lookups.found)
		is_anchor |= ((GjLookup *) lfirst(cell))->anchor == root;
	if (!is_anchor || !is_fit_driver(root->parent_root) || !is_fit_level(root) ||
		needs_leader((Node *) root->parse, NULL))
		return;
	foreach (cell, final->pathlist)
		mark_as_safe(lfirst(cell));
	foreach (cell, gj_lookups.found)
		((GjLookup *) lfirst(cell))->suits_workers |= ((GjLookup *) lfirst(cell))->anchor == root;
}

void
gj_choose_lookup_workers(PlannerInfo *root, RelOptInfo *table)
{
	double workers = Min(table->tuples / ROWS_PER_WORKER, max_parallel_workers_per_gather);
	ListCell *cell;

	if (table->tuples < LEAST_ROWS || table->rel_parallel_workers >= 0 ||
		table->reloptkind != RELOPT_BASEREL)
		return;
	foreach (cell, gj_lookups.found)
		if (((GjLookup *) lfirst(cell))->driver == root &&
			((GjLookup *) lfirst(cell))->suits_workers &&
			is_one_item((Node *) root->parse->jointree))
			table->rel_parallel_workers = (int) workers;
}
