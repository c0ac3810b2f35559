/*
 * cost.c
 *		Prices a search in seconds, and makes up for what PostgreSQL leaves out of its own plans.
 *
 * PostgreSQL charges a distance as any other operator, though it may detoast kilobytes. Those
 * plans' costs cannot be raised, so what they leave out is taken off the search.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "nodes/index_scan/plan/cost.h"
#include "nodes/shared/plan/cost.h"
#include "support/settings.h"

/* Seconds. */
#define SEARCH_SECONDS 0.2e-3
#define BATCHED_SECONDS 0.03e-3 /* one of a join's */
#define CPU_BYTE_SECONDS 0.04e-9
#define GPU_BYTE_SECONDS 0.1e-12
#define FETCH_SECONDS 1.5e-6

/* Rows are fetched in no order, and their keys are computed again for the query. */
#define FETCHED_CALLS 2

/* Statistics tell nothing of a threshold, and a join's usually gives a row a few matches. */
#define NEIGHBORS 10

double
gj_expected_entries(PlannerInfo *root, const IndexOptInfo *index, RestrictInfo *threshold,
					const Path *path)
{
	double passing = index->rel->rows / Max(index->tuples, 1);

	if (threshold != NULL || root->limit_tuples <= 0 || path->pathkeys == NIL)
		return NEIGHBORS;
	return root->limit_tuples / Min(passing, 1);
}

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

	return SEARCH_SECONDS + bytes * (gj_expects_gpu() ? GPU_BYTE_SECONDS : CPU_BYTE_SECONDS);
}

void
gj_cost_index_scan(PlannerInfo *root, IndexOptInfo *index, RestrictInfo *threshold, Path *path)
{
	const RelOptInfo *rel = index->rel;
	double bytes = (double) index->pages * BLCKSZ / Max(index->tuples, 1);
	double call = bytes * GJ_CALL_BYTE_SECONDS +
				  (bytes > TOAST_TUPLE_THRESHOLD ? GJ_CALL_DETOAST_SECONDS / 2 : 0);
	double within = threshold != NULL
						? clause_selectivity(root, (Node *) threshold, rel->relid, JOIN_INNER, NULL)
						: 1;
	double measured = Min(path->rows / Max(within, 1e-9), rel->tuples); /* by PostgreSQL's plan */
	double left_out = has_ordered_path(rel, path->pathkeys) ? 0 : measured * call;
	double search = search_seconds(index);
	double entries = path->param_info != NULL ? NEIGHBORS : index->tuples * within;
	double fetching = entries * FETCH_SECONDS + Min(path->rows, entries) * call * FETCHED_CALLS;

	path->startup_cost =
		Max(search - left_out, path->param_info != NULL ? BATCHED_SECONDS : SEARCH_SECONDS) /
		GJ_SECONDS_PER_COST;
	path->total_cost =
		Max((search + fetching - left_out) / GJ_SECONDS_PER_COST, path->startup_cost) +
		entries * rel->baserestrictcost.per_tuple;
}
