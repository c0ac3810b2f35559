/*
 * plan.c
 *		Packing a GpuKnnJoin as ../exec/knn_join.h describes it.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/plan/plan.h"
#include "nodes/shared/plan/path.h"

/* A pair that a later join or condition could still drop must not narrow the search for others. */
static bool
is_overall(const RelOptInfo *rel, const GjKnnJoin *join)
{
	return join->query->overall_join != NULL && join->type == JOIN_INNER &&
		   join->join_filter == NIL && join->quals == NIL &&
		   bms_is_subset(join->query->overall_join, rel->relids);
}

/* While the radius shrinks, the r-th outer row has about k / r neighbours within it. */
double
gj_knn_mean_limit(const RelOptInfo *rel, const GjKnnJoin *join, double k, double outer_rows)
{
	return is_overall(rel, join) ? Min(k, 1 + k * (1 + log(outer_rows)) / outer_rows) : k;
}

void
gj_knn_complete_path(CustomPath *path, const GjKnnJoin *join)
{
	const GjKnnQuery *query = join->query;
	const GjKnnOrder *order = join->order;
	List *options = list_make5(query->sort_clauses, makeInteger(join->type),
							   makeBoolean(order->descending), makeBoolean(order->zero_is_least),
							   makeBoolean(path->path.pathkeys != NIL || join->keeps_order));
	List *expressions = list_concat(list_make4(query->sort_keys, query->filters,
											   order->guarded_filters, order->guarded_threshold),
									list_make5(query->outputs, join->join_filter, query->offset,
											   query->count, order->guarded_key));

	options = lappend(options, makeBoolean(query->with_ties));
	options = lappend(options, makeBoolean(is_overall(path->path.parent, join)));
	Assert(list_length(options) == GJ_KNN_OVERALL);
	Assert(list_length(expressions) == GJ_KNN_GUARDED_KEY);
	path->custom_private = lappend(list_concat(path->custom_private, options),
								   list_make3(query->columns, expressions, join->quals));
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	List *parts = copyObject(llast(path->custom_private));
	CustomPath rest = *path;

	rest.custom_private = list_delete_last(list_copy(path->custom_private));
	return &gj_make_match_plan(&rest, targets, children, linitial(parts), lsecond(parts),
							   lthird(parts), &gj_knn_join_methods)
				->scan.plan;
}

const CustomPathMethods gj_knn_path_methods = {
	.CustomName = GJ_KNN_JOIN_NAME,
	.PlanCustomPath = make_plan,
};
