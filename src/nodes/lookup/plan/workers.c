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
#include "utils/lsyscache.h"

#include "nodes/lookup/plan/lookup.h"
#include "nodes/lookup/plan/workers.h"
#include "nodes/shared/plan/tree.h"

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
has_gather(Path *path)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, SubqueryScanPath))
		return has_gather(((SubqueryScanPath *) path)->subpath);
	foreach (cell, gj_path_inputs(path))
		if (has_gather(*(Path **) lfirst(cell)))
			return true;
	return IsA(path, GatherPath) || IsA(path, GatherMergePath);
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

/* Workers are planned only for a large table. They are sure to pay if all its rows are needed. */
static bool
is_fit_driver(const PlannerInfo *driver)
{
	for (const PlannerInfo *above = driver->parent_root; above != NULL; above = above->parent_root)
		if (above->plan_params != NIL)
			return false;
	return driver->glob->parallelModeOK && driver->glob->maxParallelHazard == PROPARALLEL_SAFE &&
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
	if (!is_anchor || !is_fit_driver(root->parent_root) || !is_fit_level(root))
		return;
	foreach (cell, final->pathlist)
		((Path *) lfirst(cell))->parallel_safe = !has_gather(lfirst(cell));
}
