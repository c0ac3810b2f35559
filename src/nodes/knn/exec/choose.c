/*
 * choose.c
 *		From the engine's candidates to the rows that PostgreSQL would return.
 *
 * The query's distance lies within a tolerance of the engine's. Two candidates are "apart" if those
 * ranges do not overlap, and are then in the same order by both. So the sort keys are evaluated
 * only among candidates that are not apart. A survivor is a candidate that passes the conditions.
 * Any candidate that is apart from the k-th survivor shows that no unseen row can precede that.
 * Of some shapes the engine knows only a lower bound. The first key gives their true distance, or
 * else they are always sorted by their keys.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "nodes/knn/exec/choose.h"
#include "nodes/knn/exec/exact.h"
#include "nodes/knn/exec/knn_join.h"

#define PREFETCH_CANDIDATES 8

/* Whether all keys are inner columns, which are safe to read for rows that no filter has passed. */
static bool
are_inner_columns(const GjJoinState *join_state, List *keys)
{
	int outer_columns = join_state->sides[GJ_OUTER].store.columns->natts;
	ListCell *cell;

	foreach (cell, keys)
	{
		Expr *key = lfirst(cell);

		while (IsA(key, RelabelType))
			key = ((RelabelType *) key)->arg;
		if (!IsA(key, Var) || ((Var *) key)->varattno <= outer_columns)
			return false;
	}
	return true;
}

void
gj_chooser_init(GjChooser *chooser, GjJoinState *join_state)
{
	PlanState *node = &join_state->css.ss.ps;
	List *keys = gj_knn_expression(node, GJ_KNN_SORT_KEYS);
	List *clauses = gj_knn_option(node, GJ_KNN_SORT_CLAUSES);
	List *tie_breaks = list_copy_tail(keys, 1);
	Expr *guarded_key = gj_knn_expression(node, GJ_KNN_GUARDED_KEY);

	*chooser = (GjChooser){
		.join_state = join_state,
		.filters = ExecInitQual(gj_knn_expression(node, GJ_KNN_FILTERS), node),
		.threshold = ExecInitQual(gj_knn_expression(node, GJ_KNN_THRESHOLD), node),
		.first_key = ExecInitExpr(linitial(keys), node),
		.sorter = gj_sorter_create(
			node, guarded_key != NULL ? lcons(guarded_key, list_copy(tie_breaks)) : keys, clauses),
		.has_guarded_key = guarded_key != NULL,
		.has_tie_breaks = tie_breaks != NIL,
		.with_ties = boolVal(gj_knn_option(node, GJ_KNN_WITH_TIES)),
		.is_overall = boolVal(gj_knn_option(node, GJ_KNN_OVERALL)),
		.zero_is_least = boolVal(gj_knn_option(node, GJ_KNN_ZERO_IS_LEAST)),
		.nulls_last = !linitial_node(SortGroupClause, clauses)->nulls_first,
		.nans_last = !boolVal(gj_knn_option(node, GJ_KNN_DESCENDING)),
		.pool_context =
			AllocSetContextCreate(CurrentMemoryContext, "gpujoin pools", ALLOCSET_SMALL_SIZES),
	};
	chooser->distance_decides =
		tie_breaks == NIL && chooser->filters == NULL && !chooser->with_ties;
	chooser->engine_orders = chooser->distance_decides && chooser->threshold == NULL &&
							 !chooser->is_overall &&
							 gj_is_exact_call(&join_state->plan, linitial(keys));
	if (chooser->with_ties)
		gj_sorter_keep_ties(chooser->sorter);
	if (tie_breaks != NIL && are_inner_columns(join_state, tie_breaks))
		chooser->tie_sorter = gj_sorter_create(node, tie_breaks, list_copy_tail(clauses, 1));
}

void
gj_chooser_end(GjChooser *chooser)
{
	gj_sorter_destroy(chooser->sorter);
	if (chooser->tie_sorter != NULL)
		gj_sorter_destroy(chooser->tie_sorter);
}

void
gj_chooser_reset(GjChooser *chooser, int64 k)
{
	MemoryContextReset(chooser->pool_context);
	memset(chooser->pools, 0, sizeof(chooser->pools));
	chooser->expressions_called = chooser->degenerate_is_known = false;
	chooser->spare = NULL;
	chooser->spare_room = 0;
	gj_cutoff_start(&chooser->cutoff, chooser->is_overall ? k : 0, chooser->pool_context);
}

static ExprContext *
load_pair(GjChooser *chooser, int64 handle)
{
	ExprContext *context = chooser->join_state->css.ss.ps.ps_ExprContext;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(context);
	if (!chooser->row_is_loaded)
		gj_join_state_load(chooser->join_state, GJ_OUTER, chooser->row->handle);
	chooser->row_is_loaded = true;
	gj_join_state_load(chooser->join_state, GJ_INNER, handle);
	return context;
}

static bool
within_threshold(GjChooser *chooser, ExprContext *context)
{
	chooser->join_state->operator_calls += chooser->threshold != NULL;
	return ExecQual(chooser->threshold, context);
}

/*
 * Like survives(), but always evaluates the threshold and the first key. That raises any error that
 * does not depend on the pair, such as a wrong SRID.
 */
static bool
survives_first_call(GjChooser *chooser, const GjCandidate *candidate)
{
	ExprContext *context = load_pair(chooser, candidate->handle);
	bool is_null;

	if (!ExecQual(chooser->filters, context) || !within_threshold(chooser, context))
		return false;
	ExecEvalExprSwitchContext(chooser->first_key, context, &is_null);
	chooser->expressions_called = true;
	return true;
}

static inline bool
is_lower_bound(const GjChooser *chooser, const GjCandidate *candidate)
{
	return chooser->shape_slack > 0 && signbit(candidate->distance);
}

static inline bool
is_surely_within(const GjChooser *chooser, const GjCandidate *candidate)
{
	if (chooser->shape_slack == 0)
		return candidate->distance < chooser->row->sure;
	return !is_lower_bound(chooser, candidate) &&
		   candidate->distance * (1 + GJ_SHAPE_RELATIVE_SLACK) + chooser->shape_slack <
			   chooser->row->sure;
}

static bool
survives(GjChooser *chooser, const GjCandidate *candidate)
{
	bool sure = chooser->threshold == NULL || is_surely_within(chooser, candidate);
	ExprContext *context;

	if (unlikely(!chooser->expressions_called))
		return survives_first_call(chooser, candidate);
	if (sure && chooser->filters == NULL)
		return true;
	context = load_pair(chooser, candidate->handle);
	return ExecQual(chooser->filters, context) && (sure || within_threshold(chooser, context));
}

/* Whether a row at the engine's distance nearer may be put before all at farther or beyond. */
static inline bool
apart(const GjChooser *chooser, GjTolerance tolerance, double nearer, double farther)
{
	double most = nearer + gj_tolerance_at(tolerance, nearer);
	double least = farther - gj_tolerance_at(tolerance, farther);

	return chooser->has_tie_breaks || chooser->with_ties ? most < least : most <= least;
}

/* Whether the first k survivors are at distance 0, so that further duplicates need not be seen. */
static bool
are_unbeatable(GjChooser *chooser, const GjCandidate *survivors)
{
	if (chooser->has_tie_breaks || chooser->with_ties || !chooser->zero_is_least)
		return false;
	for (int64 i = chooser->k - 1; i >= 0; i--)
	{
		ExprContext *context = load_pair(chooser, survivors[i].handle);
		bool is_null;
		Datum key = ExecEvalExprSwitchContext(chooser->first_key, context, &is_null);

		chooser->join_state->operator_calls++;
		if (is_null || DatumGetFloat8(key) != 0)
			return false;
	}
	return true;
}

/*
 * Moves the survivors that may be among the first k to the front, and returns how many. Returns -1
 * if the row needs more candidates. Those that have only a lower bound come last, and are counted
 * in *bounded instead.
 */
static int64
keep_survivors(GjChooser *chooser, GjTolerance tolerance, GjCandidate *candidates, int64 count,
			   bool complete, int64 *bounded)
{
	int64 k = chooser->k;
	int64 kept = 0;
	int64 prefetched = chooser->filters != NULL ? 0 : count;

	if (chooser->filters != NULL)
		gj_store_prefetch(gj_outer_store(chooser->join_state), chooser->row->handle);
	for (int64 i = 0; i < count; i++)
	{
		GjCandidate candidate = candidates[i];
		bool is_bounded = is_lower_bound(chooser, &candidate);
		double distance = is_bounded ? -candidate.distance : candidate.distance;

		if ((kept >= k && apart(chooser, tolerance, candidates[k - 1].distance, distance)) ||
			distance - gj_tolerance_at(tolerance, distance) > chooser->cutoff.radius)
			return kept;
		while (prefetched < Min(i + PREFETCH_CANDIDATES, count))
			gj_store_prefetch(&chooser->join_state->sides[GJ_INNER].store,
							  candidates[prefetched++].handle);
		if (!survives(chooser, &candidate))
			continue;
		candidates[kept + *bounded] = is_bounded ? candidate : candidates[kept];
		if (is_bounded)
			(*bounded)++;
		else
			candidates[kept++] = candidate;
	}
	if (complete)
		return kept;
	*bounded = 0;
	return kept >= k && are_unbeatable(chooser, candidates) ? k : -1;
}

/* Adds the pair in the scan tuple to the sort, and begins the sort if need be. */
static void
add_to_sort(GjChooser *chooser, int64 handle, int64 wanted)
{
	if (!chooser->sorting)
		gj_sorter_begin(chooser->sorter, wanted);
	chooser->sorting++;
	chooser->join_state->operator_calls++;
	gj_sorter_add(chooser->sorter, handle);
}

static GjCandidate *
spare_array(GjChooser *chooser, int64 room)
{
	if (room > chooser->spare_room)
	{
		if (chooser->spare != NULL)
			pfree(chooser->spare);
		chooser->spare_room = Max(room, 2 * chooser->spare_room);
		chooser->spare = MemoryContextAllocHuge(chooser->pool_context,
												chooser->spare_room * sizeof(GjCandidate));
	}
	return chooser->spare;
}

static void
prefetch_rows(GjChooser *chooser, const GjCandidate *rows, int64 count)
{
	const GjStore *store = &chooser->join_state->sides[GJ_INNER].store;

	for (int64 i = 0; i < Min(count, PREFETCH_CANDIDATES); i++)
		gj_store_prefetch(store, rows[i].handle);
	for (int64 i = 0; i < Min(count, PREFETCH_CANDIDATES); i++)
		gj_store_prefetch_rest(store, rows[i].handle);
}

/* Sorts survivors with any rows that the sorter has already, into result. */
static int64
finish_sort(GjChooser *chooser, const GjCandidate *survivors, int64 count, int64 wanted,
			GjCandidate *result)
{
	prefetch_rows(chooser, survivors, count);
	for (int64 i = 0; i < count; i++)
	{
		load_pair(chooser, survivors[i].handle);
		add_to_sort(chooser, survivors[i].handle, wanted);
	}
	chooser->sorting = 0;
	return gj_sorter_finish(chooser->sorter, result);
}

/* Sorts each series of survivors that are not apart, up to the k-th. Returns how many are kept. */
static int64
order_close_survivors(GjChooser *chooser, GjTolerance tolerance, GjCandidate *survivors,
					  int64 count)
{
	int64 wanted = Min(count, chooser->k);

	for (int64 first = 0, end; first < wanted; first = end)
	{
		for (end = first + 1; end < count; end++)
			if (apart(chooser, tolerance, survivors[end - 1].distance, survivors[end].distance))
				break;
		if (end > first + 1)
		{
			int64 kept = finish_sort(chooser, survivors + first, end - first,
									 Min(end, wanted) - first, survivors + first);

			wanted = Max(wanted, first + kept);
		}
	}
	return wanted;
}

/* Whether the rows of a class come after all usable ones, for the current row, which is usable. */
static bool
sorts_last(GjChooser *chooser, GjRowClass class)
{
	if (class != GJ_ROW_DEGENERATE)
		return class == GJ_ROW_NULL && chooser->nulls_last;
	if (!chooser->degenerate_is_known)
	{
		GjStore *store = &chooser->join_state->sides[GJ_INNER].store;
		GjChunkCursor cursor = gj_store_scan(store, class);

		ExecEvalExprSwitchContext(chooser->first_key,
								  load_pair(chooser, gj_store_next(store, &cursor)),
								  &chooser->degenerate_is_null);
		chooser->degenerate_is_known = true;
	}
	return chooser->degenerate_is_null ? chooser->nulls_last : chooser->nans_last;
}

/* Whether all pairs of two classes, not both usable, have the same NULL or NaN distance. */
static bool
all_tie(GjRowClass outer, GjRowClass inner)
{
	return outer == GJ_ROW_NULL || inner == GJ_ROW_NULL ||
		   (outer != GJ_ROW_UNSUPPORTED && inner != GJ_ROW_UNSUPPORTED);
}

/* Adds to the sort every inner row of a class that may be among the first k. */
static void
add_class(GjChooser *chooser, GjRowClass class)
{
	GjJoinState *join_state = chooser->join_state;
	int64 group = gj_store_codes(gj_outer_store(join_state), chooser->row->handle).group;
	GjPool *pool = &chooser->pools[class];
	MemoryContext outer = MemoryContextSwitchTo(chooser->pool_context);
	int64 count;
	const GjPoolRow *rows =
		gj_pool_rows(pool, join_state, class, chooser->tie_sorter, group, &count);
	bool tied = all_tie(chooser->row->class, class);
	bool in_order = !chooser->has_tie_breaks || (pool->arranged && chooser->tie_sorter != NULL);
	int64 wanted = tied && in_order && !chooser->with_ties ? chooser->k : count;

	MemoryContextSwitchTo(outer);
	for (int64 i = 0; i < count && wanted > 0; i++)
	{
		ExprContext *context;

		CHECK_FOR_INTERRUPTS();
		if (!gj_join_state_codes_meet(join_state, chooser->row->handle, rows[i].handle))
			continue;
		context = load_pair(chooser, rows[i].handle);
		if (!ExecQual(chooser->filters, context))
			continue;
		if (within_threshold(chooser, context))
		{
			add_to_sort(chooser, rows[i].handle, chooser->k);
			wanted--;
		}
		else if (tied)
			break;
	}
}

/* Whether the first k candidates, or all if there are no more, are in the query's own order. */
static bool
are_in_order(GjChooser *chooser, const GjCandidate *candidates, int64 count, bool complete)
{
	int64 first = 0;

	if (!chooser->engine_orders || chooser->shape_slack > 0 || count == 0 ||
		(count < chooser->k && !complete))
		return false;
	if (unlikely(!chooser->expressions_called))
		survives_first_call(chooser, candidates);
	while (first < count && candidates[first].distance == 0)
		first++;
	return first == count || gj_is_exact_distance(candidates[first].distance);
}

/* Ends a sort that has rows from add_class(). */
static int64
finish_with_classes(GjChooser *chooser, GjCandidate *survivors, int64 count)
{
	chooser->chosen =
		gj_chooser_is_uneven(chooser) ? spare_array(chooser, chooser->sorting + count) : survivors;
	count = finish_sort(chooser, survivors, count, chooser->k, chooser->chosen);

	/* PostgreSQL would evaluate the unguarded key for the chosen rows, so raise its errors. */
	for (int64 i = 0; i < count && chooser->has_guarded_key; i++)
		ExecEvalExprSwitchContext(chooser->first_key, load_pair(chooser, chooser->chosen[i].handle),
								  &(bool){0});
	return count;
}

static int
compare_candidates(const void *a, const void *b)
{
	double first = fabs(((const GjCandidate *) a)->distance);
	double second = fabs(((const GjCandidate *) b)->distance);

	return (first > second) - (first < second);
}

/* The distance that a pair's first key stands for. NaN if that is NULL, or the pair is filtered. */
static double
distance_by_key(GjChooser *chooser, const GjCandidate *candidate)
{
	ExprContext *context = load_pair(chooser, candidate->handle);
	MemoryContext outer = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool is_null = !ExecQual(chooser->filters, context);
	Datum key = is_null ? 0 : ExecEvalExpr(chooser->first_key, context, &is_null);
	double value =
		is_null ? NAN : gj_number_value(exprType((Node *) chooser->first_key->expr), key);

	MemoryContextSwitchTo(outer);
	chooser->join_state->operator_calls++;
	return gj_distance_expr_invert(&chooser->join_state->plan.options.distance_expr, value);
}

/*
 * Replaces lower bounds with true distances, so that a row among curves need not see them all. One
 * beyond the last candidate is put there instead, since unseen rows may be as near as that. Under a
 * threshold this is left undone: the distance expression is then not the key's.
 */
static void
measure_bounded(GjChooser *chooser, GjCandidate *candidates, int64 count, bool complete)
{
	double horizon = complete ? INFINITY : fabs(candidates[count - 1].distance);
	bool has_moved = false;

	for (int64 i = 0; i < count && chooser->threshold == NULL; i++)
	{
		double distance = is_lower_bound(chooser, &candidates[i])
							  ? distance_by_key(chooser, &candidates[i])
							  : NAN;

		if (isnan(distance))
			continue;
		candidates[i].distance = distance > 0 ? Min(distance, horizon) : 0;
		has_moved = true;
	}
	if (has_moved)
		qsort(candidates, count, sizeof(GjCandidate), compare_candidates);
}

/* keep_survivors(), with the bounded ones added to the sort. Sets the tolerance. */
static int64
sift_candidates(GjChooser *chooser, GjCandidate *candidates, int64 count, bool complete,
				GjTolerance *tolerance)
{
	int64 bounded = 0;

	*tolerance = gj_join_state_tolerance(chooser->join_state, chooser->row);
	if (chooser->shape_slack > 0)
	{
		tolerance->absolute += chooser->shape_slack * (1 + tolerance->relative);
		tolerance->relative += 2 * GJ_SHAPE_RELATIVE_SLACK;
		measure_bounded(chooser, candidates, count, complete);
	}
	count = keep_survivors(chooser, *tolerance, candidates, count, complete, &bounded);
	for (int64 i = count; i < count + bounded; i++)
	{
		load_pair(chooser, candidates[i].handle);
		add_to_sort(chooser, candidates[i].handle, chooser->k);
	}
	for (int64 i = 0; i < count && chooser->cutoff.lowest != NULL; i++)
		gj_cutoff_note(&chooser->cutoff, candidates[i].distance +
											 gj_tolerance_at(*tolerance, candidates[i].distance));
	return count;
}

int64
gj_choose_from_all(GjChooser *chooser, const GjOuterRow *row)
{
	Assert(gj_chooser_is_uneven(chooser) && row->class == GJ_ROW_USABLE);
	chooser->row = row;
	chooser->row_is_loaded = false;
	for (GjRowClass class = 0; class < GJ_ROW_EXCLUDED; class ++)
		if (chooser->join_state->inner.rows[class] > 0)
			add_class(chooser, class);
	return chooser->sorting ? finish_with_classes(chooser, NULL, 0) : 0;
}

int64
gj_choose(GjChooser *chooser, const GjOuterRow *row, GjCandidate *candidates, int64 count,
		  bool complete)
{
	bool usable = row->class == GJ_ROW_USABLE;
	bool has_enough = isfinite(chooser->cutoff.radius);
	bool in_order;
	GjTolerance tolerance = {0};

	Assert(chooser->k >= 1 && !chooser->sorting);
	Assert(usable || count == 0);
	chooser->chosen = candidates;
	if (row->class == GJ_ROW_EXCLUDED ||
		(row->class == GJ_ROW_NULL && has_enough && chooser->nulls_last))
		return 0;
	chooser->row = row;
	chooser->row_is_loaded = false;
	chooser->shape_slack = usable ? gj_join_state_shape_slack(chooser->join_state, row) : 0;
	in_order = are_in_order(chooser, candidates, count, complete);
	if (in_order)
		count = Min(count, chooser->k);
	else if (count > 0 &&
			 (count = sift_candidates(chooser, candidates, count, complete, &tolerance)) < 0)
		return -1;
	has_enough |= count >= chooser->k;

	for (GjRowClass class = 0; class < GJ_ROW_EXCLUDED; class ++)
	{
		if (chooser->join_state->inner.rows[class] == 0 ||
			(usable && (class == GJ_ROW_USABLE || (has_enough && sorts_last(chooser, class)))))
			continue;
		add_class(chooser, class);
	}
	if (chooser->sorting)
		return finish_with_classes(chooser, candidates, count);
	if (!in_order)
		count = order_close_survivors(chooser, tolerance, candidates, count);

	/* The engine's distance of a shape is not PostGIS's to the last bit. */
	for (int64 i = 0; i < count && chooser->shape_slack > 0; i++)
		candidates[i].distance = NAN;
	return count;
}
