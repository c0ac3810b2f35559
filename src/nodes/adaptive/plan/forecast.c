/*
 * forecast.c
 *		The seconds of a native join by its shape, and the costs and workers of a node that has one.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/index_scan/plan/path.h"
#include "support/compat.h"

/* PostgreSQL's hash join, for each inner and each outer row. */
#define HASH_BUILD_SECONDS 100e-9
#define HASH_PROBE_SECONDS 60e-9

/* The rows assumed to come from a probe of a spatial index, and before EXISTS finds its match. */
#define NEIGHBORS 10
#define SHARE_BEFORE_MATCH 0.02

/* A search of a gpujoin index measures the pairs that the engine would, in smaller batches. */
#define SEARCH_FACTOR 1.25

/* The slack of a relation whose size nothing bounds. */
#define MOST_SLACK 1000

/* The planner takes a table that was never analysed to have at least so many pages. */
#define ASSUMED_PAGES 10

/* A join that is sure to take so long hides the launch of workers, and a job started in vain. */
#define SURE_SECONDS 10e-3

/* A join that should take less does not repay the launch of workers, which load the extensions. */
#define BRIEF_SECONDS 30e-3

/* Shares of the native join's cost: one that add_path() can tell apart, and one for a clear win. */
#define EVEN_SHARE 0.98
#define FAVOURED_SHARE 0.5

/* The share of the cost of launching workers that a brief join is charged without them. */
#define BRIEF_SHARE 0.9

/* The seconds of one probe of the indexes in a path, with the pairs that it leaves to be tested. */
static double
probe_seconds(const Path *path, double pair_seconds)
{
	const IndexPath *scan = (const IndexPath *) path;
	double seconds = 0;
	ListCell *cell;

	if (IsA(path, MemoizePath))
		return probe_seconds(((const MemoizePath *) path)->subpath, pair_seconds);
	if (IsA(path, BitmapHeapPath))
		return probe_seconds(((const BitmapHeapPath *) path)->bitmapqual, pair_seconds);
	if (IsA(path, IndexPath) && scan->indexinfo->relam != BTREE_AM_OID &&
		scan->indexinfo->relam != HASH_AM_OID)
		return GJ_SPATIAL_PROBE_SECONDS + NEIGHBORS * pair_seconds;
	if (IsA(path, IndexPath))
		return GJ_BTREE_PROBE_SECONDS +
			   scan->indexselectivity * path->parent->tuples * pair_seconds;
	if (!IsA(path, AppendPath))
		return GJ_SPATIAL_PROBE_SECONDS + path->rows * pair_seconds;
	foreach (cell, ((const AppendPath *) path)->subpaths)
		seconds += probe_seconds(lfirst(cell), pair_seconds);
	return seconds;
}

void
gj_forecast_native_join(GjForecast *forecast, const Path *native, double group_share,
						double pair_seconds)
{
	const JoinPath *join = (const JoinPath *) native;
	const Path *inner = join->innerjoinpath;
	double tested =
		join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI ? SHARE_BEFORE_MATCH : 1;

	forecast->native_start = 0;
	forecast->searches_index = inner->param_info != NULL && gj_searches_index((Path *) inner);
	forecast->most_results = tested < 1 ? 1 : 0;
	if (IsA(native, HashPath))
	{
		forecast->native_start = gj_read_seconds(inner->parent) + inner->rows * HASH_BUILD_SECONDS;
		forecast->native_row =
			HASH_PROBE_SECONDS + tested * inner->rows * group_share * pair_seconds;
	}
	else if (forecast->searches_index)
		forecast->native_row = GJ_SPATIAL_PROBE_SECONDS + NEIGHBORS * tested * pair_seconds;
	else if (inner->param_info != NULL)
		forecast->native_row = probe_seconds(inner, tested * pair_seconds);
	else
		forecast->native_row = (1 + tested * inner->rows) * pair_seconds;
}

void
gj_forecast_subquery(GjForecast *forecast, const GjOrientation *join, double pair_seconds)
{
	RelOptInfo *table = join->rels[GJ_INNER];

	forecast->searches_index = join->subquery_searches_index;
	forecast->native_row =
		join->subquery_is_indexed
			? GJ_SPATIAL_PROBE_SECONDS + NEIGHBORS * pair_seconds
			: GJ_RESCAN_SECONDS + (join->type == JOIN_ANTI ? SHARE_BEFORE_MATCH : 1) *
									  (gj_read_seconds(table) + table->rows * pair_seconds);
}

double
gj_native_seconds(const GjForecast *forecast, const RelOptInfo *outer)
{
	return forecast->native_start + outer->rows * forecast->native_row;
}

double
gj_engine_seconds(const GjForecast *forecast, const RelOptInfo *outer)
{
	return forecast->build + outer->rows * forecast->engine_row;
}

/* The rows that a relation has, whatever its statistics say, if it has any. */
static double
sure_rows(const RelOptInfo *rel)
{
	return IS_SIMPLE_REL(rel) && rel->rtekind == RTE_RELATION && rel->baserestrictinfo == NIL &&
				   rel->pages != ASSUMED_PAGES
			   ? rel->rows
			   : 1;
}

void
gj_forecast_engine(GjForecast *forecast, PlannerInfo *root, RelOptInfo *outer, RelOptInfo *inner,
				   const GjMatchTime *time)
{
	double inner_share = inner->rows / (inner->rows + outer->rows);

	/*
	 * The engine spends some of its time on each row of either side, and the rest on their pairs.
	 */
	double of_build = Min(time->engine * inner_share, time->build);

	forecast->build = gj_read_seconds(inner) + time->build + of_build;
	forecast->engine_row = (time->probe + time->engine - of_build) / outer->rows;
	if (forecast->searches_index)
		forecast->native_row += SEARCH_FACTOR * (time->engine - of_build) / outer->rows;
	forecast->pays = GJ_LEAST_GAIN * gj_engine_seconds(forecast, outer) + GJ_LEAST_NATIVE_SECONDS <
					 gj_native_seconds(forecast, outer);
	forecast->is_sure = forecast->pays && gj_read_seconds(outer) + forecast->native_start +
												  sure_rows(outer) * forecast->native_row >=
											  SURE_SECONDS;
	forecast->is_brief = gj_read_seconds(outer) + Min(gj_engine_seconds(forecast, outer),
													  gj_native_seconds(forecast, outer)) <
						 BRIEF_SECONDS;
}

double
gj_row_slack(PlannerInfo *root, RelOptInfo *rel)
{
	double capacity;

	if (!gj_is_plain_table(root, rel))
		return MOST_SLACK;
	if (gj_has_unique_restrictions(root, rel))
		return 1;

	/* Rows may have come since the last ANALYZE, and filled more pages than the one that it saw. */
	capacity =
		(double) (rel->pages > 1 ? rel->pages : 0) * BLCKSZ /
		(double) (MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData) + rel->reltarget->width);
	return Max(Max(capacity, 2 * rel->tuples) / rel->rows, 1);
}

int
gj_forecast_workers(const GjForecast *forecast, PlannerInfo *root, RelOptInfo *outer,
					const GjMatchTime *time)
{
	if (((forecast->is_sure && !forecast->is_brief) || forecast->seems_long) &&
		!gj_may_stop_early(root))
		return gj_choose_workers(root, time, outer);
	return outer->partial_pathlist != NIL && !gj_is_one_of_many(root, outer)
			   ? ((Path *) linitial(outer->partial_pathlist))->parallel_workers
			   : 0;
}

void
gj_cost_like_native(CustomPath *custom, const GjForecast *forecast, bool is_favoured)
{
	Path *path = &custom->path;
	const Path *native = lthird(custom->custom_paths);
	Cost outer = ((const JoinPath *) native)->outerjoinpath->total_cost;

	path->startup_cost = EVEN_SHARE * native->startup_cost;
	path->total_cost = EVEN_SHARE * native->total_cost;
	if (is_favoured)
		path->total_cost =
			Min(path->total_cost, outer + FAVOURED_SHARE * (native->total_cost - outer));

	/*
	 * PostgreSQL's parallel plan divides the declared costs, which are far too high for such a
	 * join.
	 */
	if (forecast->is_brief && path->parallel_workers == 0)
		path->total_cost =
			Min(path->total_cost, BRIEF_SHARE * parallel_setup_cost +
									  path->total_cost / (max_parallel_workers_per_gather + 1));
	path->startup_cost = Min(path->startup_cost, path->total_cost);
	gj_copy_disabled_nodes(path, native);
}
