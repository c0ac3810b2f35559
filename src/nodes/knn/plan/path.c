/*
 * path.c
 *		Deciding whether GpuKnnJoin can make a join with a lateral subquery.
 *
 * The subquery is taken apart and its table planned only once a join looks large enough, so a few
 * probes into an index pay nothing for it. offer.c weighs the joins that are legal.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/plan/guards.h"
#include "nodes/knn/plan/native_plan.h"
#include "nodes/knn/plan/plan.h"
#include "nodes/knn/plan/path.h"
#include "nodes/shared/plan/path.h"
#include "support/settings.h"

/* More than a call of any distance takes, on all but the longest vectors. */
#define SLOW_OPERATOR_SECONDS 2e-6

/* What is found out once for a lateral subquery, whatever it is joined to. */
typedef struct Subquery
{
	RelOptInfo *lateral;
	const char *obstacle;
	GjKnnQuery *query;
	GjKnnOrder order;
	RelOptInfo *table;
} Subquery;

static List *
references(void *expressions)
{
	return pull_var_clause(expressions, PVC_INCLUDE_PLACEHOLDERS);
}

bool
gj_knn_has_plain_target(const RelOptInfo *lateral)
{
	List *conditions = gj_knn_conditions_on(lateral);
	ListCell *cell;

	foreach (cell, references(list_make2(lateral->reltarget->exprs, conditions)))
	{
		const Var *column = lfirst(cell);

		if (!IsA(column, Var) || column->varno != (int) lateral->relid ||
			(column->varattno == InvalidAttrNumber && column->vartype != RECORDOID))
			return false;
	}
	return true;
}

static const char *
take_apart(PlannerInfo *root, Subquery *subquery)
{
	RelOptInfo *lateral = subquery->lateral;
	const char *obstacle = gj_knn_obstacle(root->simple_rte_array[lateral->relid]->subquery);
	GjJoinSides sides = {root};

	if (obstacle != NULL)
		return obstacle;
	if (!gj_knn_has_plain_target(lateral))
		return "An expression of the query around the subquery has to be computed with it.";
	subquery->query = gj_knn_decorrelate(root, lateral);
	subquery->table = gj_knn_plan_table(root, subquery->query);
	sides.relids[GJ_OUTER] = bms_add_range(NULL, 1, (int) subquery->table->relid - 1);
	sides.relids[GJ_INNER] = subquery->table->relids;
	return gj_knn_recognize_order(&sides, subquery->query, lateral, &subquery->order);
}

/* Takes a subquery apart once. The result is in its memory context, which outlasts GEQO trials. */
static Subquery *
examine(PlannerInfo *root, RelOptInfo *lateral)
{
	if (lateral->fdw_private == NULL)
	{
		MemoryContext outer = MemoryContextSwitchTo(GetMemoryChunkContext(lateral));
		Subquery *subquery = palloc0(sizeof(Subquery));

		subquery->lateral = lateral;
		subquery->obstacle = take_apart(root, subquery);
		lateral->fdw_private = subquery;
		MemoryContextSwitchTo(outer);
	}
	return lateral->fdw_private;
}

/* Whether the scan tuple will hold all that the join refers to. */
static bool
has_all_columns(const RelOptInfo *rel, const RelOptInfo *outer, const Subquery *subquery,
				const GjKnnJoin *join)
{
	const GjKnnQuery *query = subquery->query;
	List *of_subquery = list_make3(query->sort_keys, query->filters, query->outputs);
	List *columns = list_concat(list_concat_copy(outer->reltarget->exprs, query->columns),
								subquery->table->reltarget->exprs);
	ListCell *cell;

	foreach (cell, references(list_make4(of_subquery, join->join_filter, join->quals,
										 rel->reltarget->exprs)))
		if (!gj_shares_column(list_make1(lfirst(cell)), columns))
			return false;
	return true;
}

static GjKnnJoin
describe_join(const RelOptInfo *rel, const Subquery *subquery, JoinType type, List *conditions)
{
	GjKnnJoin join = {type, subquery->query, &subquery->order,
					  gj_knn_conditions_on(subquery->lateral)};
	ListCell *cell;

	foreach (cell, conditions)
	{
		const RestrictInfo *condition = lfirst(cell);

		if (IS_OUTER_JOIN(type) && RINFO_IS_PUSHED_DOWN(condition, rel->relids))
			join.quals = lappend(join.quals, condition->clause);
		else
			join.join_filter = lappend(join.join_filter, condition->clause);
	}
	return join;
}

static const char *
reason_to_keep_native_plan(PlannerInfo *root, RelOptInfo *outer, const RelOptInfo *lateral)
{
	if ((!gj_force || root->rowMarks != NIL) && gj_native_plan_is_approximate(lateral))
		return "The subquery uses an approximate index, which may return other rows.";
	if (gj_force)
		return NULL;
	if (outer->rows * gj_row_slack(root, outer) *
			gj_native_plan_seconds(lateral, lateral->rows, SLOW_OPERATOR_SECONDS) <
		GJ_LEAST_NATIVE_SECONDS)
		return "The nested loop takes less time than reaching the engine.";
	return NULL;
}

/* Returns why the join cannot be offered, or NULL once offer.c has had its say. */
static const char *
try_join(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *lateral, JoinType type,
		 JoinPathExtraData *extra)
{
	const char *obstacle = gj_match_obstacle(root, rel);
	Subquery *subquery;
	GjKnnJoin join;

	if (obstacle == NULL)
		obstacle = reason_to_keep_native_plan(root, outer, lateral);
	if (obstacle != NULL)
		return obstacle;
	subquery = examine(root, lateral);
	if (subquery->obstacle != NULL)
		return subquery->obstacle;

	join = describe_join(rel, subquery, type, extra->restrictlist);
	if (outer->cheapest_total_path->param_info != NULL ||
		!has_all_columns(rel, outer, subquery, &join))
		return "The join needs a value that neither of its inputs has.";
	obstacle = gj_knn_guard_join(root, outer, lateral, subquery->query, &subquery->order);
	if (obstacle == NULL)
		gj_knn_offer(&(GjOrientation){root,
									  rel,
									  {[GJ_OUTER] = outer, [GJ_INNER] = lateral},
									  type,
									  extra->restrictlist,
									  *extra->sjinfo},
					 subquery->table, &join);
	return obstacle;
}

static bool
is_nearest_join(PlannerInfo *root, RelOptInfo *outer, RelOptInfo *inner, JoinType type)
{
	return inner->reloptkind == RELOPT_BASEREL && inner->rtekind == RTE_SUBQUERY &&
		   !bms_is_empty(inner->lateral_relids) && !IS_DUMMY_REL(inner) &&
		   bms_is_subset(inner->lateral_relids, outer->relids) &&
		   (type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI) &&
		   gj_knn_resembles(root->simple_rte_array[inner->relid]->subquery);
}

void
gj_add_knn_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
				 JoinType type, JoinPathExtraData *extra)
{
	const char *obstacle;

	if (!is_nearest_join(root, outer, inner, type))
		return;
	obstacle = try_join(root, rel, outer, inner, type, extra);
	if (obstacle != NULL)
		gj_explain_choice(GJ_KNN_JOIN_NAME, false, "%s", obstacle);
}
