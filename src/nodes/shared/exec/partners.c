/*
 * partners.c
 *		Prereading the outer rows, and searching one side's rows for a partner.
 *
 * A search goes round the rows of its group, starting at the last partner found. So under a.id <
 * b.id or a band of time it mostly needs a try or two, whatever order the rows come in. A row with
 * no partner tries them all, as it does in PostgreSQL's own join.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "nodes/shared/exec/join_state.h"

#define FIRST_CAPACITY 64

void
gj_partners_init(GjJoinState *join_state)
{
	GjPartners *partners = &join_state->partners;
	const GjMatchPlan *plan = &join_state->plan;

	partners->row_guards = ExecInitQual(plan->row_guards, &join_state->css.ss.ps);
	partners->pair_guards = ExecInitQual(plan->pair_guards, &join_state->css.ss.ps);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		partners->is_guarded[side] =
			plan->options.can_fail[side] && (plan->row_guards != NIL || plan->pair_guards != NIL);
	partners->pacing = ExecInitQual(plan->pacing, &join_state->css.ss.ps);
	partners->is_guarded[GJ_INNER] &= plan->pacing == NIL;
	partners->preread = (GjStore){.context = AllocSetContextCreate(
									  CurrentMemoryContext, "gpujoin rows", ALLOCSET_SMALL_SIZES),
								  .columns = join_state->sides[GJ_OUTER].store.columns,
								  .limit = join_state->sides[GJ_INNER].store.limit};
}

void
gj_partners_clear(GjPartners *partners)
{
	gj_store_clear(&partners->preread);
	partners->own_rows = NULL;
	partners->own_count = partners->taken = 0;
	partners->has_pacer = false;
	memset(partners->candidates, 0, sizeof(partners->candidates));
}

/* Returns an array that has room for one more than count items. It doubles from FIRST_CAPACITY. */
static void *
make_room(GjJoinState *join_state, void *array, int64 count, size_t item_bytes)
{
	if (array == NULL)
		return MemoryContextAlloc(join_state->job_context, FIRST_CAPACITY * item_bytes);
	if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
		return array;
	if (count * (int64) item_bytes >= GJ_BLOCK_FREE_BYTES)
		gj_client_charge(join_state->job, count * (int64) item_bytes);
	return repalloc_huge(array, 2 * count * item_bytes);
}

/* Keeps the outer row in the scan tuple for later, and returns whether it passes the row guards. */
static bool
preread_row(GjJoinState *join_state)
{
	GjPartners *partners = &join_state->partners;
	GjMatchSide *side = &join_state->sides[GJ_OUTER];
	bool passes = ExecQual(partners->row_guards, side->context) && gj_side_find_codes(side);

	partners->own_rows =
		make_room(join_state, partners->own_rows, partners->own_count, sizeof(int64));
	partners->own_rows[partners->own_count++] =
		gj_store_add(&partners->preread, passes ? GJ_ROW_USABLE : GJ_ROW_EXCLUDED, side->codes,
					 side->values, side->nulls, false);
	return passes;
}

bool
gj_preread_outer_rows(GjJoinState *join_state)
{
	bool found = false;

	while ((!found || join_state->partners.pair_guards != NULL) &&
		   gj_side_fetch(&join_state->sides[GJ_OUTER]))
		found |= preread_row(join_state);
	return found;
}

/* Whether the outer row in the scan tuple matches an inner row that has been read. */
static bool
has_match(GjJoinState *join_state)
{
	GjMatchSide *inner = &join_state->sides[GJ_INNER];

	/* Files cannot be read while they are written, so once the store spills the answer is no. */
	for (GjRowClass class = 0; class <= GJ_ROW_UNSUPPORTED && inner->store.spill == NULL; class ++)
	{
		GjChunkCursor cursor = gj_store_scan(&inner->store, class);

		for (int64 handle; (handle = gj_store_next(&inner->store, &cursor)) != 0;)
		{
			CHECK_FOR_INTERRUPTS();
			ResetExprContext(inner->context);
			(void) gj_store_deform(&inner->store, handle, inner->values, inner->nulls);
			if (ExecQual(join_state->partners.pacing, inner->context))
				return true;
		}
	}
	return false;
}

/* The pacer's values stay in the slot of the outer child, which is not called while it serves. */
bool
gj_find_pacer(GjJoinState *join_state)
{
	GjPartners *partners = &join_state->partners;

	Assert(partners->pacing != NULL);
	while (!partners->has_pacer && gj_side_fetch(&join_state->sides[GJ_OUTER]))
		partners->has_pacer = preread_row(join_state) && !has_match(join_state);
	return partners->has_pacer;
}

bool
gj_pace_inner_row(GjJoinState *join_state)
{
	GjPartners *partners = &join_state->partners;
	ExprContext *context = join_state->css.ss.ps.ps_ExprContext;

	Assert(partners->has_pacer);
	if (!ExecQual(partners->pair_guards, context))
		return false;
	partners->has_pacer = !ExecQual(partners->pacing, context);
	return true;
}

bool
gj_fetch_outer_row(GjJoinState *join_state)
{
	GjPartners *partners = &join_state->partners;
	GjMatchSide *side = &join_state->sides[GJ_OUTER];

	Assert(partners->taken <= partners->own_count);
	if (likely(partners->taken == partners->own_count))
		return gj_side_fetch(side);
	CHECK_FOR_INTERRUPTS();
	ResetExprContext(side->context);
	(void) gj_store_deform(&partners->preread, partners->own_rows[partners->taken++], side->values,
						   side->nulls);
	return true;
}

static GjStore *
store_of(GjJoinState *join_state, GjSide side)
{
	return side == GJ_OUTER ? &join_state->partners.preread : &join_state->sides[GJ_INNER].store;
}

/* The note of a group's first row is the index of the last partner found. */
static bool
search_group(GjJoinState *join_state, GjSide side, GjGroupedRow *rows, int64 count)
{
	GjMatchSide *other = &join_state->sides[side];

	for (int64 tries = 0; tries < count; tries++)
	{
		int64 index = (rows->note + tries) % count;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(other->context);
		(void) gj_store_deform(store_of(join_state, side), rows[index].handle, other->values,
							   other->nulls);
		if (ExecQual(join_state->partners.pair_guards, other->context))
		{
			rows->note = index;
			return true;
		}
	}
	return false;
}

/* With no pair guard, the build has begun only because some outer row passed the row guards. */
bool
gj_has_partner(GjJoinState *join_state, GjSide which)
{
	GjPartners *partners = &join_state->partners;
	const GjMatchSide *side = &join_state->sides[which];
	GjGroupedRows *others = &partners->candidates[!which];
	GjGroupedRows group;

	Assert(partners->is_guarded[which]);
	if (which == GJ_OUTER && !ExecQual(partners->row_guards, side->context))
		return false;
	if (partners->pair_guards == NULL)
		return true;
	if (unlikely(others->rows == NULL))
		*others = gj_list_by_group(store_of(join_state, !which), 0, GJ_ROW_EXCLUDED - 1,
								   join_state->job_context);
	group = gj_rows_of_group(*others, side->codes.group);
	return search_group(join_state, !which, group.rows, group.count);
}
