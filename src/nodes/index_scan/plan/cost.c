/*
 * cost.c
 *		Prices a search in seconds, and makes up for what PostgreSQL leaves out of its own plans.
 *
 * PostgreSQL charges a distance as any other operator, though it may detoast kilobytes. Those
 *plans' costs cannot be raised, so what they leave out is taken off the search.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "catalog/pg_class.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"

#include "nodes/index_scan/plan/cost.h"
#include "nodes/shared/plan/cost.h"

/* Seconds. The rate of the GPU is reckoned from its memory's. */
#define SEARCH_SECONDS 0.5e-3
#define CPU_BYTE_SECONDS 0.04e-9
#define GPU_BYTE_SECONDS 0.001e-9
#define PAGES_BYTE_SECONDS 0.5e-9 /* without the cache */
#define FETCH_SECONDS 1.5e-6

/* Rows are fetched in no order, and their keys are computed again for the query. */
#define FETCHED_CALLS 2

static bool
has_ordered_path(const RelOptInfo *rel, List *pathkeys)
{
	ListCell *cell;

	foreach (cell, rel->pathlist)
		if (pathkeys != NIL &&
			pathkeys_contained_in(pathkeys, ((const Path *) lfirst(cell))->pathkeys))
			return true;
	return false;
}

static double
search_seconds(const IndexOptInfo *index)
{
	double bytes = (double) index->pages * BLCKSZ;

	if (get_rel_persistence(index->indexoid) == RELPERSISTENCE_TEMP)
		return bytes * PAGES_BYTE_SECONDS;
	return SEARCH_SECONDS + bytes * (gj_expects_gpu() ? GPU_BYTE_SECONDS : CPU_BYTE_SECONDS);
}

void
gj_cost_index_scan(PlannerInfo *root, IndexOptInfo *index, RestrictInfo *threshold, Path *path)
{
	const RelOptInfo *rel = index->rel;
	double bytes = (double) index->pages * BLCKSZ / Max(index->tuples, 1);
	double call = bytes * GJ_CALL_BYTE_SECONDS +
				  (bytes > TOAST_TUPLE_THRESHOLD ? GJ_CALL_DETOAST_SECONDS / 2 : 0);
	double within =
		threshold != NULL ? clause_selectivity(root, (Node *) threshold, 0, JOIN_INNER, NULL) : 1;
	double measured = Min(rel->rows / Max(within, 1e-9), rel->tuples); /* by PostgreSQL's plan */
	double left_out = has_ordered_path(rel, path->pathkeys) ? 0 : measured * call;
	double search = search_seconds(index);
	double fetching = index->tuples * within * FETCH_SECONDS + rel->rows * call * FETCHED_CALLS;

	path->startup_cost = Max(search - left_out, SEARCH_SECONDS) / GJ_SECONDS_PER_COST;
	path->total_cost =
		Max((search + fetching - left_out) / GJ_SECONDS_PER_COST, path->startup_cost) +
		index->tuples * within * rel->baserestrictcost.per_tuple;
}
