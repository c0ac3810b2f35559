/*
 * native_plan.c
 *		How PostgreSQL would run a lateral subquery, and for how long.
 *
 * Its own cost of an ordered index scan leaves out the search for the first row, and its costs of
 * distance functions are far from the truth in both directions.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"

#include "nodes/knn/plan/native_plan.h"
#include "nodes/shared/plan/cost.h"

/* The step that produces the rows, below those that only order, cut and project them. */
static Path *
source_of(Path *path, bool *sorted)
{
	for (;;)
		switch (nodeTag(path))
		{
			case T_SubqueryScanPath:
				path = ((SubqueryScanPath *) path)->subpath;
				break;
			case T_LimitPath:
				path = ((LimitPath *) path)->subpath;
				break;
			case T_AggPath:
				path = ((AggPath *) path)->subpath;
				break;
			case T_ProjectionPath:
				path = ((ProjectionPath *) path)->subpath;
				break;
			case T_SortPath:
			case T_IncrementalSortPath:
				*sorted |= IsA(path, SortPath);
				path = ((SortPath *) path)->subpath;
				break;
			default:
				return path;
		}
}

static bool
has_approximate_order(Path *path)
{
	bool sorted = false;
	ListCell *cell;

	path = source_of(path, &sorted);
	if (sorted)
		return false;
	if (IsA(path, IndexPath))
	{
		const IndexPath *scan = (IndexPath *) path;

		return scan->indexorderbys != NIL && scan->indexinfo->relam != GIST_AM_OID &&
			   scan->indexinfo->relam != SPGIST_AM_OID;
	}
	if (IsA(path, NestPath))
		return has_approximate_order(((JoinPath *) path)->outerjoinpath);
	if (IsA(path, AppendPath) || IsA(path, MergeAppendPath))
		foreach (cell, IsA(path, AppendPath) ? ((AppendPath *) path)->subpaths
											 : ((MergeAppendPath *) path)->subpaths)
			if (has_approximate_order(lfirst(cell)))
				return true;
	return false;
}

bool
gj_native_plan_is_approximate(const RelOptInfo *lateral)
{
	return has_approximate_order(lateral->cheapest_total_path);
}

bool
gj_native_plan_is_ordered(const RelOptInfo *lateral)
{
	bool sorted = false;

	(void) source_of(lateral->cheapest_total_path, &sorted);
	return !sorted;
}

static bool
scans_all_rows(Path *path)
{
	bool sorted = false;
	ListCell *cell;

	path = source_of(path, &sorted);
	if (!IsA(path, AppendPath))
		return IsA(path, Path);
	foreach (cell, ((AppendPath *) path)->subpaths)
		if (!scans_all_rows(lfirst(cell)))
			return false;
	return true;
}

bool
gj_native_plan_is_indexed(const RelOptInfo *lateral)
{
	return !scans_all_rows(lateral->cheapest_total_path);
}

/* Whether a path is known to have no Gather. */
static bool
is_serial(Path *path)
{
	bool sorted = false;
	ListCell *cell;

	path = source_of(path, &sorted);
	if (IsA(path, MaterialPath) || IsA(path, MemoizePath))
		return is_serial(IsA(path, MaterialPath) ? ((MaterialPath *) path)->subpath
												 : ((MemoizePath *) path)->subpath);
	if (IsA(path, NestPath) || IsA(path, HashPath) || IsA(path, MergePath))
		return is_serial(((JoinPath *) path)->outerjoinpath) &&
			   is_serial(((JoinPath *) path)->innerjoinpath);
	if (!IsA(path, AppendPath) && !IsA(path, MergeAppendPath))
		return IsA(path, Path) || IsA(path, IndexPath) || IsA(path, BitmapHeapPath);
	foreach (cell, IsA(path, AppendPath) ? ((AppendPath *) path)->subpaths
										 : ((MergeAppendPath *) path)->subpaths)
		if (!is_serial(lfirst(cell)))
			return false;
	return true;
}

static bool
has_subplan(Node *node, void *unused)
{
	Query *query = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return node != NULL && expression_tree_walker(node, has_subplan, NULL);
	return query->hasSubLinks || query->cteList != NIL ||
		   query_tree_walker(query, has_subplan, NULL, 0);
}

bool
gj_native_plan_suits_workers(PlannerInfo *root, const RelOptInfo *lateral)
{
	return is_serial(lateral->cheapest_total_path) &&
		   !has_subplan((Node *) root->simple_rte_array[lateral->relid]->subquery, NULL);
}

double
gj_native_plan_seconds(const RelOptInfo *lateral, double k, double operator_seconds)
{
	bool sorted = false;
	const Path *source = source_of(lateral->cheapest_total_path, &sorted);
	const RelOptInfo *rel = source->parent;
	bool reads_all = source->pathtype == T_SeqScan;
	double tested = reads_all ? rel->tuples : source->rows;
	Cost declared;

	/* A filter makes an ordered scan pass over more rows, unless it is the index's condition. */
	if (!sorted)
	{
		double share = IsA(source, IndexPath) && rel->tuples > 0
						   ? source->rows / (rel->tuples * ((IndexPath *) source)->indexselectivity)
						   : 1;

		return GJ_DESCENT_SECONDS +
			   Min(k, source->rows) / Min(share, 1) * (GJ_INDEXED_ROW_SECONDS + operator_seconds);
	}

	/* What the functions are declared to cost is taken out, and what a distance takes put in. */
	declared = source->pathtarget->cost.per_tuple * source->rows +
			   rel->baserestrictcost.per_tuple * tested;
	return GJ_RESCAN_SECONDS + Max(source->total_cost - declared, 0) * GJ_SECONDS_PER_COST +
		   source->rows * (GJ_SORTED_ROW_SECONDS + operator_seconds);
}
