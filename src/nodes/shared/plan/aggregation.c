/*
 * aggregation.c
 *		Splitting a query's aggregation into a fused node's part and PostgreSQL's.
 *
 * The planner calls no hook for partial aggregation, so the Gather and the last step are made here.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/selfuncs.h"

#include "nodes/shared/plan/aggregation.h"
#include "nodes/shared/plan/path.h"
#include "support/compat.h"
#include "support/settings.h"

static void
split_target(GjAggregation *aggregation)
{
	const PathTarget *target = aggregation->output->reltarget;
	List *clauses = gj_group_clauses(aggregation->root);
	List *others = list_make1(aggregation->extra->havingQual);
	ListCell *cell;

	aggregation->columns = create_empty_pathtarget();
	foreach (cell, target->exprs)
	{
		Index reference = get_pathtarget_sortgroupref(target, foreach_current_index(cell));

		if (reference != 0 && get_sortgroupref_clause_noerr(reference, clauses) != NULL)
			add_column_to_pathtarget(aggregation->columns, lfirst(cell), reference);
		else
			others = lappend(others, lfirst(cell));
	}
	foreach (cell,
			 pull_var_clause((Node *) others, PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS |
												  PVC_INCLUDE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref) || IsA(lfirst(cell), GroupingFunc))
			aggregation->aggregates = list_append_unique(aggregation->aggregates, lfirst(cell));
		else
			add_new_column_to_pathtarget(aggregation->columns, lfirst(cell));
}

const char *
gj_describe_aggregation(GjAggregation *aggregation)
{
	PlannerInfo *root = aggregation->root;
	List *clauses = gj_group_clauses(root);
	Node *columns;
	ListCell *cell;

	if (root->parse->groupingSets != NIL)
		return "The query has grouping sets.";
	split_target(aggregation);
	foreach (cell, aggregation->aggregates)
	{
		const Aggref *aggregate = lfirst(cell);

		if (!IsA(aggregate, Aggref) || aggregate->aggdistinct != NIL ||
			aggregate->aggorder != NIL || aggregate->aggfilter != NULL)
			return "The query has GROUPING, or an aggregate with DISTINCT, ORDER BY or FILTER.";
	}

	/* A fused node would evaluate these once for many pairs, which could change the result. */
	columns = (Node *) aggregation->columns->exprs;
	if (contain_volatile_functions(columns) || contain_subplans(columns) ||
		expression_returns_set(columns))
		return "The query groups by a volatile function, a subquery or a set.";

	aggregation->groups =
		estimate_num_groups(root, get_sortgrouplist_exprs(clauses, aggregation->extra->targetList),
							aggregation->input->rows, NULL, NULL);
	return NULL;
}

Expr *
gj_aggregate_argument(const Aggref *aggregate)
{
	Expr *argument =
		aggregate->args != NIL ? linitial_node(TargetEntry, aggregate->args)->expr : NULL;
	bool counts_constant = aggregate->aggfnoid == F_COUNT_ANY && argument != NULL &&
						   IsA(argument, Const) && !((Const *) argument)->constisnull;

	return counts_constant ? NULL : argument;
}

bool
gj_only_counts(const GjAggregation *aggregation)
{
	ListCell *cell;

	foreach (cell, aggregation->aggregates)
	{
		const Aggref *aggregate = lfirst(cell);
		const Expr *argument = gj_aggregate_argument(aggregate);

		if ((aggregate->aggfnoid != F_COUNT_ && aggregate->aggfnoid != F_COUNT_ANY) ||
			(argument != NULL && !IsA(argument, Var) && !IsA(argument, PlaceHolderVar)))
			return false;
	}
	return true;
}

List *
gj_columns_in(void *expressions)
{
	return pull_var_clause(expressions, PVC_INCLUDE_PLACEHOLDERS | PVC_RECURSE_AGGREGATES);
}

bool
gj_has_columns(const RelOptInfo *rel, void *expressions)
{
	ListCell *cell;

	foreach (cell, gj_columns_in(expressions))
		if (!gj_shares_column(list_make1(lfirst(cell)), rel->reltarget->exprs))
			return false;
	return true;
}

List *
gj_set_fused_target(const GjAggregation *aggregation, Path *path, double rows)
{
	List *aggregates = copyObject(aggregation->aggregates);
	ListCell *cell;

	Assert(aggregation->columns != NULL);
	path->pathtarget = copy_pathtarget(aggregation->columns);
	foreach (cell, aggregates)
	{
		mark_partial_aggref(lfirst(cell), AGGSPLIT_INITIAL_SERIAL);
		add_column_to_pathtarget(path->pathtarget, lfirst(cell), 0);
	}
	set_pathtarget_cost_width(aggregation->root, path->pathtarget);
	path->rows = clamp_row_est(rows);
	path->total_cost += (GJ_ROW_COST + path->pathtarget->cost.per_tuple) * path->rows;
	return aggregates;
}

static void
add_combining_path(const GjAggregation *aggregation, Path *input, AggStrategy strategy)
{
	PlannerInfo *root = aggregation->root;
	RelOptInfo *output = aggregation->output;
	AggClauseCosts costs = {0};

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	if (strategy == AGG_SORTED && root->group_pathkeys != NIL)
		input = &create_sort_path(root, output, input, root->group_pathkeys, -1)->path;
	add_path(output, &create_agg_path(root, output, input, output->reltarget, strategy,
									  AGGSPLIT_FINAL_DESERIAL, gj_group_clauses(root),
									  (List *) aggregation->extra->havingQual, &costs,
									  Min(aggregation->groups, input->rows))
						  ->path);
}

void
gj_add_fused_path(GjAggregation *aggregation, Path *path)
{
	PlannerInfo *root = aggregation->root;
	RelOptInfo *output = aggregation->output;
	int flags = aggregation->extra->flags;
	double rows = path->rows * gj_parallel_divisor(path->parallel_workers);

	if (path->parallel_aware)
	{
		if (!is_parallel_safe(root, (Node *) path->pathtarget->exprs))
			return;
		path = &create_gather_path(root, output, path, path->pathtarget, NULL, &rows)->path;
	}
	if (gj_force && !aggregation->fused)
		output->pathlist = NIL;
	aggregation->fused = true;

	if (root->parse->groupClause == NIL)
		add_combining_path(aggregation, path, AGG_PLAIN);
	else
	{
		if (flags & GROUPING_CAN_USE_SORT)
			add_combining_path(aggregation, path, AGG_SORTED);
		if (flags & GROUPING_CAN_USE_HASH)
			add_combining_path(aggregation, path, AGG_HASHED);
	}
}
