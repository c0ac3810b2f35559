/*
 * knn_join.c
 *		Running GpuKnnJoin.
 *
 * search.c finds each outer row's neighbours. This does what the subquery's Limit and the nested
 * loop would have done with them: it computes the subquery's columns, applies the join's
 * conditions, and pads unmatched rows.
 */
#include "postgres.h"

#include "common/int.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"

#include "nodes/adaptive/exec/switch.h"
#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/exec/outputs.h"
#include "nodes/knn/exec/search.h"
#include "nodes/shared/exec/project.h"
#include "support/compat.h"

/* Neighbours lie anywhere in the store, so they are fetched this many rows ahead. */
#define PREFETCH_ROWS 8

/* So many rows later a neighbour's length is known, and the rest of a long one is fetched. */
#define PREFETCH_REST_AFTER 4

typedef struct KnnJoin
{
	GjJoinState join_state;
	GjSearch search;
	JoinType type;
	ExprState *offset_expression;
	ExprState *count_expression;
	bool k_is_fixed; /* over all rescans */
	ExprState *join_filter;
	GjOutputs outputs;
	bool adds_only_distance; /* every neighbour gives a row: the outer one and its distance */

	bool started;
	int64 offset;
	int64 k; /* with the offset; 0 if no row is wanted or there is none */
	int32 next_row;
	const GjCandidate *first; /* of the current row's neighbours, after the offset */
	bool is_stray;            /* in a node that serves: the current row is left to the subquery */
	const GjCandidate *next;  /* the current row's neighbours that are left */
	const GjCandidate *end;
	int32 ahead_row; /* the row of the portion, and its neighbour, to prefetch next */
	int64 ahead;
	int64 prefetched[PREFETCH_REST_AFTER]; /* a ring of the last handles, or zeros */
	uint32 prefetches;
	bool unmatched; /* the current row is to be padded with NULLs if no neighbour passes */
} KnnJoin;

static void
release_memory(GjJoinState *join_state)
{
	gj_search_release(&((KnnJoin *) join_state)->search);
}

static const GjServingMethods serving_methods;

static void
begin_join(CustomScanState *node, EState *estate, int eflags)
{
	KnnJoin *join = (KnnJoin *) node;
	PlanState *state = &node->ss.ps;

	gj_join_state_begin(&join->join_state, &gj_position_methods, estate, eflags);
	gj_search_init(&join->search, &join->join_state);
	join->join_state.release_memory = release_memory;
	join->type = intVal(gj_knn_option(state, GJ_KNN_JOIN_TYPE));
	join->offset_expression = ExecInitExpr(gj_knn_expression(state, GJ_KNN_OFFSET), state);
	join->count_expression = ExecInitExpr(gj_knn_expression(state, GJ_KNN_COUNT), state);
	join->k_is_fixed = bms_is_empty(pull_paramids((Expr *) list_make2(
		gj_knn_expression(state, GJ_KNN_OFFSET), gj_knn_expression(state, GJ_KNN_COUNT))));
	join->join_filter = ExecInitQual(gj_knn_expression(state, GJ_KNN_JOIN_FILTER), state);
	gj_outputs_init(&join->outputs, &join->join_state);
	join->adds_only_distance = (join->type == JOIN_INNER || join->type == JOIN_LEFT) &&
							   join->join_filter == NULL && state->qual == NULL &&
							   join->outputs.count == 1 && join->outputs.distance == 0 &&
							   !join->outputs.uses[GJ_INNER];
	if (join->join_state.plan.options.serves)
	{
		gj_serving_begin(&join->join_state, &serving_methods);
		join->outputs.uses[GJ_OUTER] = true;
	}
	join->search.loads_neighbors = join->outputs.uses[GJ_INNER];
	join->join_state.fallback.drops_matches = join->search.chooser.filters != NULL;
	gj_switch_begin(&join->join_state, NULL, join->join_state.self.columns != NULL, eflags);
}

static int64
evaluate_limit(KnnJoin *join, ExprState *expression, int64 if_null)
{
	bool is_null;
	Datum value =
		ExecEvalExprSwitchContext(expression, join->join_state.css.ss.ps.ps_ExprContext, &is_null);

	return is_null ? if_null : DatumGetInt64(value);
}

/* Evaluates the limits and builds. A negative limit fails later, and only given an outer row. */
static void
start(KnnJoin *join)
{
	int64 count;

	join->offset = evaluate_limit(join, join->offset_expression, 0);
	count = evaluate_limit(join, join->count_expression, PG_INT64_MAX);
	if (count <= 0 || join->offset < 0)
		join->k = 0;
	else if (pg_add_s64_overflow(join->offset, count, &join->k))
		join->k = PG_INT64_MAX;

	if (join->k > 0 && !gj_search_start(&join->search, join->k, join->k_is_fixed))
		join->k = 0;
	join->started = true;
}

static bool
next_row_without_neighbors(KnnJoin *join)
{
	if (join->join_state.plan.options.ends_if_no_inner || !gj_fetch_outer_row(&join->join_state))
		return false;
	if ((join->is_stray = join->join_state.plan.options.serves))
		return true;
	if (join->offset < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE),
				errmsg("OFFSET must not be negative"));
	if (evaluate_limit(join, join->count_expression, 0) < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE),
				errmsg("LIMIT must not be negative"));
	return true;
}

static void
prefetch_neighbor(KnnJoin *join)
{
	const GjPortion *portion = &join->search.portion;
	const GjStore *store = &join->join_state.sides[GJ_INNER].store;

	for (; join->ahead_row < portion->count; join->ahead_row++, join->ahead = join->offset)
		if (join->ahead < portion->counts[join->ahead_row])
		{
			int64 *slot = &join->prefetched[join->prefetches++ % PREFETCH_REST_AFTER];

			if (*slot != 0)
				gj_store_prefetch_rest(store, *slot);
			*slot = gj_portion_neighbors(portion, join->ahead_row)[join->ahead++].handle;
			gj_store_prefetch(store, *slot);
			return;
		}
}

static bool
next_portion(KnnJoin *join)
{
	if (!gj_search_next_portion(&join->search))
		return false;
	join->next_row = join->ahead_row = 0;
	join->ahead = join->offset;
	memset(join->prefetched, 0, sizeof(join->prefetched));
	for (int i = 0; i < PREFETCH_ROWS && join->outputs.uses[GJ_INNER]; i++)
		prefetch_neighbor(join);
	return true;
}

/* Puts another outer row in the scan tuple, and finds its neighbours. */
static bool
next_row(KnnJoin *join)
{
	GjJoinState *join_state = &join->join_state;
	const GjPortion *portion = &join->search.portion;
	const GjCandidate *first;
	int32 row;
	int32 count;

	if (unlikely(join_state->is_finished))
		return false;
	if (unlikely(!join->started))
		start(join);
	if (join->k == 0)
		return join_state->fallback.stop == GJ_NATIVE_NONE && next_row_without_neighbors(join);
	do
		if (join->next_row >= portion->count && !next_portion(join))
			return false;
	while ((count = portion->counts[row = join->next_row++]) < 0 && count != GJ_KNN_POSTPONED);
	join->is_stray = unlikely(count == GJ_KNN_POSTPONED) &&
					 portion->rows[row].class == GJ_ROW_UNSUPPORTED &&
					 (join_state->plan.options.serves || gj_strays_are_diverted(join_state));
	if (join->is_stray)
	{
		gj_join_state_load(join_state, GJ_OUTER, portion->rows[row].handle);
		if (!join_state->plan.options.serves)
			gj_divert_row(join_state);
		return join_state->plan.options.serves;
	}
	first = gj_portion_neighbors(portion, row);
	if (unlikely(count == GJ_KNN_POSTPONED))
		count = gj_search_postponed_row(&join->search, row, &first);

	Assert(count >= 0 && (count <= join->k || join->search.chooser.with_ties));
	join->end = first + count;
	join->next = join->first = first + Min(join->offset, join->end - first);
	if (!join->outputs.uses[GJ_OUTER])
		return true;
	if (join->next_row < portion->count)
		gj_store_prefetch(gj_outer_store(join_state), portion->rows[join->next_row].handle);
	gj_join_state_load(join_state, GJ_OUTER, portion->rows[row].handle);
	return true;
}

/* Where one distance has to be computed from its rows, as for shapes, so will the next ones. */
static pg_noinline void
prefetch_later_pair(KnnJoin *join)
{
	const GjPortion *portion = &join->search.portion;
	int32 row = join->next_row + 1;

	if (row >= portion->count || portion->counts[row] <= 0)
		return;
	gj_store_prefetch(gj_outer_store(&join->join_state), portion->rows[row].handle);
	gj_store_prefetch(&join->join_state.sides[GJ_INNER].store,
					  gj_portion_neighbors(portion, row)->handle);
}

static inline void
load_neighbor(KnnJoin *join, const GjCandidate *neighbor, ExprContext *context)
{
	GjJoinState *join_state = &join->join_state;
	GjOutputs *outputs = &join->outputs;
	bool exact = outputs->distance < 0 || gj_is_exact_distance(neighbor->distance);

	if (outputs->uses[GJ_INNER])
		prefetch_neighbor(join);
	else if (unlikely(!exact))
		prefetch_later_pair(join);
	if (outputs->uses[GJ_INNER] || unlikely(!exact))
		gj_join_state_load(join_state, GJ_INNER, neighbor->handle);
	if (unlikely(!exact) && !outputs->uses[GJ_OUTER])
		gj_join_state_load(join_state, GJ_OUTER,
						   join->search.portion.rows[join->next_row - 1].handle);
	gj_outputs_compute(outputs, context, exact, neighbor->distance);
}

/* Puts the join's next row in the scan tuple. */
static inline bool
next_joined(KnnJoin *join, ExprContext *context)
{
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		gj_reset_row_memory(context);
		if (join->next < join->end)
		{
			load_neighbor(join, join->next++, context);
			if (!ExecQual(join->join_filter, context))
				continue;
			join->unmatched = false;
			if (join->type == JOIN_SEMI || join->type == JOIN_ANTI)
				join->next = join->end;
			if (join->type != JOIN_ANTI)
				return true;
		}
		else if (join->unmatched)
		{
			join->unmatched = false;
			memset(join->outputs.nulls, true, join->outputs.count);
			return true;
		}
		else if (next_row(join))
			join->unmatched = IS_OUTER_JOIN(join->type);
		else
			return false;
	}
}

static pg_noinline TupleTableSlot *
next_result(KnnJoin *join)
{
	TupleTableSlot *result = NULL;

	while (result == NULL && next_joined(join, join->join_state.css.ss.ps.ps_ExprContext))
		result = gj_join_state_project(&join->join_state);
	return result != NULL ? result : gj_join_state_finish(&join->join_state);
}

static TupleTableSlot *
next_served_row(KnnJoin *join)
{
	GjJoinState *join_state = &join->join_state;
	TupleTableSlot *result = NULL;

	while (result == NULL)
	{
		CHECK_FOR_INTERRUPTS();
		gj_reset_row_memory(join_state->css.ss.ps.ps_ExprContext);
		if (!next_row(join))
			return gj_join_state_finish(join_state);
		result = join->is_stray ? gj_serve_stray_row(join_state) : gj_serve_row(join_state, true);
	}
	return result;
}

static int64
rewind_served_row(GjJoinState *join_state)
{
	KnnJoin *join = (KnnJoin *) join_state;

	join->next = join->first;
	return join->end - join->first;
}

static void
load_served_match(GjJoinState *join_state)
{
	KnnJoin *join = (KnnJoin *) join_state;
	ExprContext *context = join_state->css.ss.ps.ps_ExprContext;

	Assert(join->next < join->end);
	gj_reset_row_memory(context);
	load_neighbor(join, join->next++, context);
}

static const GjServingMethods serving_methods = {rewind_served_row, load_served_match};

/* The fast path changes only the distance. next_result() has loaded the row's first neighbour. */
static TupleTableSlot *
exec_join(CustomScanState *node)
{
	KnnJoin *join = (KnnJoin *) node;

	if (join->join_state.plan.options.serves)
		return next_served_row(join);
	if (!join->adds_only_distance || join->next >= join->end ||
		!gj_is_exact_distance(join->next->distance) || !gj_join_state_can_copy(&join->join_state) ||
		INTERRUPTS_PENDING_CONDITION())
		return next_result(join);
	*join->outputs.values = Float8GetDatum(join->next++->distance);
	*join->outputs.nulls = false;
	return gj_join_state_copy_result(&join->join_state);
}

static void
end_join(CustomScanState *node)
{
	gj_chooser_end(&((KnnJoin *) node)->search.chooser);
	gj_join_state_end(node);
}

static void
rescan(CustomScanState *node)
{
	KnnJoin *join = (KnnJoin *) node;

	gj_join_state_rescan(&join->join_state);
	join->started = join->unmatched = false;
	join->next = join->end = NULL;
	join->next_row = 0;
}

static void
explain_limit(KnnJoin *join, const char *label, GjKnnExpression which, List *ancestors,
			  ExplainState *es)
{
	Node *limit = gj_knn_expression(&join->join_state.css.ss.ps, which);

	if (!IsA(limit, Const) || !((Const *) limit)->constisnull)
		gj_explain_expression(&join->join_state, label, limit, ancestors, es);
}

static void
explain_join(CustomScanState *node, List *ancestors, ExplainState *es)
{
	KnnJoin *join = (KnnJoin *) node;
	GjJoinState *join_state = &join->join_state;
	const PlanState *state = &node->ss.ps;

	if (!join_state->plan.options.serves)
		gj_explain_join_type(join->type, es);
	gj_explain_expression(join_state, "Nearest By",
						  linitial(gj_knn_expression(state, GJ_KNN_SORT_KEYS)), ancestors, es);
	gj_explain_expression(join_state, "Nearest Cond", gj_knn_expression(state, GJ_KNN_CONDITIONS),
						  ancestors, es);
	explain_limit(join, "Offset", GJ_KNN_OFFSET, ancestors, es);
	explain_limit(join, "Limit", GJ_KNN_COUNT, ancestors, es);
	if (join->search.chooser.with_ties)
		ExplainPropertyBool("With Ties", true, es);
	if (join->search.chooser.is_overall)
		ExplainPropertyBool("Closest Overall", true, es);
	gj_explain_expression(join_state, "Join Filter", gj_knn_expression(state, GJ_KNN_JOIN_FILTER),
						  ancestors, es);
	gj_join_state_explain(join_state, es);
	if (es->analyze)
		ExplainPropertyInteger("Reprobes", NULL, join->search.reprobes, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_KNN_JOIN_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = exec_join,
	.EndCustomScan = end_join,
	.ReScanCustomScan = rescan,
	.ExplainCustomScan = explain_join,
	GJ_JOIN_STATE_METHODS,
};

static Node *
create_state(CustomScan *plan)
{
	return gj_join_state_create(sizeof(KnnJoin), &exec_methods);
}

const CustomScanMethods gj_knn_join_methods = {
	.CustomName = GJ_KNN_JOIN_NAME,
	.CreateCustomScanState = create_state,
};
