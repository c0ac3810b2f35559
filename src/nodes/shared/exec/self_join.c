/*
 * self_join.c
 *		Deciding whether the inner rows probe themselves, and serving them as outer rows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "nodes/shared/exec/same_rows.h"

#define FIRST_CAPACITY 64

/* A row's neighbours have to fit in one batch. */
#define MOST_NEIGHBORS 4096

/* With fewer batches of neighbours there is little to gain, and blocks keep the table's order. */
#define LEAST_BATCHES 2

void
gj_self_join_allow(GjJoinState *join_state)
{
	GjSelfJoin *self = &join_state->self;
	int inner_columns = join_state->sides[GJ_INNER].store.columns->natts;

	/* The nearest of all rows are found before those of any one are returned. */
	if (join_state->plan.options.wants_first_rows || join_state->partners.is_guarded[GJ_INNER] ||
		(self->columns = gj_columns_of_same_rows(join_state)) == NULL)
		return;
	self->values = palloc(inner_columns * sizeof(Datum));
	self->nulls = palloc(inner_columns * sizeof(bool));
	self->capacity = FIRST_CAPACITY;
	self->deferred = palloc(FIRST_CAPACITY * sizeof(int64));
}

/* Without that a row could be in no batch of the nearest, and so be nobody's. */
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

	self->may_probe = self->columns != NULL && (join_state->spec.flags & GJ_ROW_RADIUS) == 0 &&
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
	bool may_probe = self->may_probe;

	/* A store that has spilled can have only one row loaded at a time. */
	self->may_probe = false;
	if (!may_probe || join_state->sides[GJ_INNER].store.index->files > 0 ||
		!(join_state->spec.kind == GJ_JOB_NEAREST ? suits_nearest(join_state, k)
												  : suits_pairs(&join_state->inner)))
		return false;
	gj_client_self_probe(join_state->job, k);
	self->step = GJ_SELF_PROBING;
	join_state->block.probing = true;
	return true;
}

void
gj_self_join_advance(GjJoinState *join_state, bool ended)
{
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

	gj_side_load(&join_state->sides[GJ_INNER], handle, self->values, self->nulls);
	for (int i = 0; i < outer->store.columns->natts; i++)
	{
		outer->values[i] = self->values[self->columns[i]];
		outer->nulls[i] = self->nulls[self->columns[i]];
	}
}
