/*
 * self_join.c
 *		Deciding whether the inner rows probe themselves, and serving them as outer rows.
 *
 * Two sequential scans of one table return the same rows if their quals are equal: they have one
 * snapshot, a parameter has one value for both, and row security and views are in the quals by now.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "nodes/shared/exec/join_state.h"

#define FIRST_CAPACITY 64

/* A row's neighbours have to fit in one batch. */
#define MOST_NEIGHBORS 4096

/* With fewer batches of neighbours there is little to gain, and blocks keep the table's order. */
#define LEAST_BATCHES 2

/* Makes an expression refer to the scanned table. targets are the scan tuple's first columns. */
static Node *
of_table(Node *node, void *targets)
{
	const Var *column = (const Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, of_table, targets);
	if (column->varno == INDEX_VAR)
		return of_table(
			(Node *) list_nth_node(TargetEntry, (List *) targets, column->varattno - 1)->expr,
			targets);
	return (Node *) makeVar(1, column->varattno, column->vartype, column->vartypmod,
							column->varcollid, 0);
}

static bool
are_alike(void *one, void *other, List *targets)
{
	Node *expression = of_table(one, targets);

	return equal(expression, of_table(other, targets)) && !contain_volatile_functions(expression);
}

static bool
scan_one_table(const PlanState *outer, const PlanState *inner)
{
	return IsA(outer, SeqScanState) && IsA(inner, SeqScanState) &&
		   outer->plan->parallel_aware == inner->plan->parallel_aware &&
		   RelationGetRelid(((const ScanState *) outer)->ss_currentRelation) ==
			   RelationGetRelid(((const ScanState *) inner)->ss_currentRelation);
}

static List *
what_decides(const GjJoinState *join_state, GjSide side)
{
	const GjMatchPlan *plan = &join_state->plan;

	return list_make5(join_state->sides[side].child->plan->qual, plan->positions[side],
					  plan->groups[side], plan->keys[side], plan->bands[side]);
}

/* The index of the target entry in among that computes wanted, or -1. */
static int
find_alike(Expr *wanted, List *among)
{
	ListCell *cell;

	foreach (cell, among)
		if (are_alike(wanted, lfirst_node(TargetEntry, cell)->expr, NIL))
			return foreach_current_index(cell);
	return -1;
}

/* Maps each outer column to the inner one with its value. NULL unless both sides are the same. */
static int *
map_outer_columns(const GjJoinState *join_state)
{
	const PlanState *outer = join_state->sides[GJ_OUTER].child;
	const PlanState *inner = join_state->sides[GJ_INNER].child;
	List *outer_targets = outer->plan->targetlist;
	int *columns;
	ListCell *cell;

	if (!scan_one_table(outer, inner) ||
		!are_alike(what_decides(join_state, GJ_OUTER), what_decides(join_state, GJ_INNER),
				   list_concat_copy(outer_targets, inner->plan->targetlist)))
		return NULL;
	columns = palloc(list_length(outer_targets) * sizeof(int));
	foreach (cell, outer_targets)
	{
		int column = find_alike(lfirst_node(TargetEntry, cell)->expr, inner->plan->targetlist);

		if (column < 0)
			return NULL;
		columns[foreach_current_index(cell)] = column;
	}
	return columns;
}

void
gj_self_join_allow(GjJoinState *join_state)
{
	GjSelfJoin *self = &join_state->self;
	int inner_columns = join_state->sides[GJ_INNER].store.columns->natts;

	/* The nearest of all rows are found before those of any one are returned. */
	if (join_state->plan.options.wants_first_rows || join_state->partners.is_guarded[GJ_INNER] ||
		(self->columns = map_outer_columns(join_state)) == NULL)
		return;
	self->values = palloc(inner_columns * sizeof(Datum));
	self->nulls = palloc(inner_columns * sizeof(bool));
	self->capacity = FIRST_CAPACITY;
	self->deferred = palloc(FIRST_CAPACITY * sizeof(int64));
}

/* Whether every row is sure of a neighbour. One with none would be in no batch, and be lost. */
static bool
may_meet_any_other(const GjJoinState *join_state)
{
	return join_state->plan.options.bound_kind == GJ_BOUND_NONE &&
		   (join_state->spec.flags & (GJ_GROUPED | GJ_KEYS_LESS)) == 0;
}

void
gj_self_join_prepare(GjJoinState *join_state)
{
	GjSelfJoin *self = &join_state->self;

	self->may_probe = self->columns != NULL &&
					  (!join_state->fallback.exists || join_state->fallback.starts_in_engine) &&
					  (join_state->spec.flags & GJ_ROW_RADIUS) == 0 &&
					  (join_state->spec.kind != GJ_JOB_NEAREST || may_meet_any_other(join_state)) &&
					  (join_state->spec.disabled & (1u << GJ_TECHNIQUE_SELF_PROBE)) == 0;
	self->deferred_count = self->taken = 0;
}

static bool
suits_pairs(const GjInnerSummary *inner)
{
	return inner->rows[GJ_ROW_DEGENERATE] + inner->rows[GJ_ROW_UNSUPPORTED] == 0 &&
		   !inner->has_nulls;
}

static bool
suits_nearest(const GjJoinState *join_state, int64 k)
{
	const GjInnerSummary *inner = &join_state->inner;
	int64 rows = inner->rows[GJ_ROW_USABLE];

	return k < rows && k <= MOST_NEIGHBORS &&
		   k * rows >= LEAST_BATCHES * gj_spec_batch_rows(&join_state->spec) &&
		   ((join_state->spec.flags & GJ_KEYED) == 0 || inner->least_key < inner->greatest_key);
}

bool
gj_self_join_probe(GjJoinState *join_state, int64 k)
{
	GjSelfJoin *self = &join_state->self;
	bool is_nearest = join_state->spec.kind == GJ_JOB_NEAREST;

	if (!self->may_probe)
		return false;
	self->may_probe = false;

	/* A store that has spilled can have only one row loaded at a time. */
	if (join_state->sides[GJ_INNER].store.index->files > 0 ||
		!(is_nearest ? suits_nearest(join_state, k) : suits_pairs(&join_state->inner)))
	{
		if (is_nearest)
			(void) gj_build_map_slabs(join_state);
		return false;
	}
	if (!join_state->fallback.exists)
		gj_client_self_probe(join_state->job, k);
	else if (!gj_self_join_enter(join_state, k))
		return false;
	self->step = GJ_SELF_PROBING;
	join_state->block.probing = true;
	return true;
}

void
gj_self_join_advance(GjJoinState *join_state, bool ended)
{
	Assert(join_state->self.step == GJ_SELF_PROBING);
	if (ended)
		join_state->self.step = join_state->job->declined ? GJ_SELF_OFF : GJ_SELF_DEFERRED;
	if (join_state->self.step == GJ_SELF_OFF)
		return;
	SpinLockAcquire(&join_state->shared->lock);
	join_state->shared->probed_itself = true;
	SpinLockRelease(&join_state->shared->lock);
}

void
gj_self_join_defer(GjSelfJoin *self, int64 handle)
{
	Assert(self->columns != NULL);
	if (self->deferred_count == self->capacity)
	{
		self->capacity *= 2;
		self->deferred = repalloc_huge(self->deferred, self->capacity * sizeof(int64));
	}
	self->deferred[self->deferred_count++] = handle;
}

int64
gj_self_join_fetch(GjJoinState *join_state)
{
	GjSelfJoin *self = &join_state->self;

	Assert(self->taken <= self->deferred_count);
	if (self->taken == self->deferred_count)
		return 0;
	CHECK_FOR_INTERRUPTS();
	ResetExprContext(join_state->css.ss.ps.ps_ExprContext);
	gj_self_join_load(join_state, self->deferred[self->taken]);
	return self->deferred[self->taken++];
}

void
gj_self_join_load(GjJoinState *join_state, int64 handle)
{
	const GjSelfJoin *self = &join_state->self;
	GjMatchSide *outer = &join_state->sides[GJ_OUTER];

	Assert(self->columns != NULL && !(handle & GJ_SPILLED));
	gj_side_load(&join_state->sides[GJ_INNER], handle, self->values, self->nulls);
	for (int i = 0; i < outer->store.columns->natts; i++)
	{
		outer->values[i] = self->values[self->columns[i]];
		outer->nulls[i] = self->nulls[self->columns[i]];
	}
}
