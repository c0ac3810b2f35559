/*
 * ranked_paths.c
 *		Indexes and costs for the subqueries that keep_nearest.c adds.
 *
 * GpuKnnJoin is charged about as much as the nested loop that it can fall back on. That says
 * nothing of how it compares with the statement as it was written, which may hash its pairs or
 * find them in an index. But every plan of that statement must measure and rank each pair that
 * passes the conditions. So the node is weighed against that work, in seconds.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/shared/errors/srid.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "nodes/shared/plan/path.h"
#include "rewrites/ranked_paths.h"
#include "spellings/nearest_subquery.h"
#include "support/settings.h"

/* The node must be this many times as fast as the work on all pairs, which workers may share. */
#define LEAST_GAIN 3

/* The most by which the nested loop may exceed that work, where it is likely to be needed. */
#define MOST_FALLBACK_LOSS 1.5

/* Makes a path that gains nothing dearer than the original's, however its distance is charged. */
#define PENALTY 100

uint64 gj_ranked_joins_favoured;

void
gj_keep_order_exact(PlannerInfo *root, RelOptInfo *table)
{
	int marks = gj_subquery_marks(root->parse);
	ListCell *cell;

	foreach (cell, marks & GJ_MARK_EXACT ? table->indexlist : NIL)
	{
		IndexOptInfo *index = lfirst(cell);

		if (!(marks & GJ_MARK_MAY_USE_GIST) ||
			(index->relam != GIST_AM_OID && index->relam != SPGIST_AM_OID))
			index->amcanorderbyop = false;
	}
}

static bool
is_node_for(const Path *path, const RelOptInfo *outer, const RelOptInfo *inner)
{
	const CustomPath *custom = (const CustomPath *) path;

	return IsA(path, CustomPath) && strcmp(custom->methods->CustomName, GJ_KNN_JOIN_NAME) == 0 &&
		   list_length(custom->custom_paths) == 3 &&
		   bms_equal(((Path *) linitial(custom->custom_paths))->parent->relids, outer->relids) &&
		   ((JoinPath *) lthird(custom->custom_paths))->innerjoinpath->parent == inner;
}

/* The rows that pass a subquery's conditions, for one outer row. */
static double
pairs_per_row(const RelOptInfo *lateral)
{
	const RelOptInfo *sorted = fetch_upper_rel(lateral->subroot, UPPERREL_ORDERED, NULL);

	return sorted->pathlist != NIL ? ((Path *) linitial(sorted->pathlist))->rows : 0;
}

static bool
may_be_shape(Expr *position)
{
	return gj_has_srid((Node *) position) && !gj_is_typed_point((Node *) position);
}

static void
penalize(Path *path)
{
	path->startup_cost = path->total_cost = PENALTY * path->total_cost;
}

static void
weigh(CustomPath *custom, const RelOptInfo *outer, const RelOptInfo *lateral)
{
	GjMatchPlan match =
		gj_unpack_match(linitial(custom->custom_private), lsecond(custom->custom_private));
	GjMatchOptions options = match.options;
	Path *path = &custom->path;
	Cost outer_cost = ((Path *) linitial(custom->custom_paths))->total_cost;
	double loop = gj_native_seconds(&options.forecast, outer);
	double seconds = Min(gj_engine_seconds(&options.forecast, outer), loop);
	double pairs = Max(outer->rows * pairs_per_row(lateral), 1);
	double all_pairs =
		pairs * (GJ_LOOP_PAIR_SECONDS + GJ_SORTED_ROW_SECONDS +
				 gj_operator_seconds(&options.distance_expr, options.distance_expr.dims));
	Cost cost;

	/*
	 * With no equality and no radius, any plan of the statement as written goes through all pairs.
	 */
	bool cannot_lose = match.groups[GJ_INNER] == NIL && options.bound_kind == GJ_BOUND_NONE;

	/* Shapes go to the nested loop, which must then not scan for pairs that a join would hash. */
	bool may_lose =
		(may_be_shape(match.positions[GJ_INNER]) || may_be_shape(match.positions[GJ_OUTER])) &&
		loop > MOST_FALLBACK_LOSS * all_pairs;

	if (!cannot_lose && (!options.forecast.pays || LEAST_GAIN * seconds > all_pairs || may_lose))
	{
		penalize(path);
		return;
	}
	gj_ranked_joins_favoured++;

	/*
	 * The planner may charge the pairs far less than they take, and must then charge us less too.
	 */
	cost = Min(seconds / GJ_SECONDS_PER_COST, pairs * cpu_tuple_cost * seconds / all_pairs);
	path->total_cost =
		Min(path->total_cost, outer_cost + cost / gj_parallel_divisor(path->parallel_workers));
	path->startup_cost = Min(path->startup_cost, path->total_cost);
}

static int
compare_costs(const ListCell *a, const ListCell *b)
{
	return compare_path_costs(lfirst(a), lfirst(b), TOTAL_COST);
}

void
gj_weigh_ranked_join(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner)
{
	ListCell *cell;

	if (gj_force || inner->reloptkind != RELOPT_BASEREL || inner->subroot == NULL ||
		!(gj_subquery_marks(inner->subroot->parse) & GJ_MARK_JOIN))
		return;
	foreach (cell, list_concat_copy(join->pathlist, join->partial_pathlist))
		if (is_node_for(lfirst(cell), outer, inner))
			weigh(lfirst(cell), outer, inner);
		else if (IsA(lfirst(cell), NestPath) &&
				 ((JoinPath *) lfirst(cell))->innerjoinpath->parent == inner)
			penalize(lfirst(cell));
	list_sort(join->pathlist, compare_costs);
	list_sort(join->partial_pathlist, compare_costs);
}
