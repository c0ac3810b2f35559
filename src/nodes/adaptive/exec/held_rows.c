/*
 * held_rows.c
 *		A queue of tuples, of which those in front are released.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "nodes/adaptive/exec/held_rows.h"
#include "support/compat.h"

#define MOST_BYTES ((Size) 16 << 20)

typedef struct HeldRow
{
	struct HeldRow *next;
	MinimalTuple tuple;
} HeldRow;

struct GjHeldRows
{
	MemoryContext memory;
	TupleTableSlot *slot;
	HeldRow *taken;    /* the last that was; it links to the rest */
	HeldRow *released; /* the last that was */
	HeldRow *last;
	HeldRow start;
};

GjHeldRows *
gj_held_rows_create(PlanState *plan)
{
	GjHeldRows *held = palloc0(sizeof(GjHeldRows));

	held->memory = AllocSetContextCreate(CurrentMemoryContext, "gpujoin held rows",
										 ALLOCSET_START_SMALL_SIZES);
	held->slot = ExecAllocTableSlot(&plan->state->es_tupleTable, ExecGetResultType(plan),
									&TTSOpsMinimalTuple, 0);
	gj_held_rows_clear(held);
	return held;
}

void
gj_held_rows_clear(GjHeldRows *held)
{
	ExecClearTuple(held->slot);
	MemoryContextReset(held->memory);
	held->taken = held->released = held->last = &held->start;
}

bool
gj_held_rows_add(GjHeldRows *held, TupleTableSlot *row)
{
	MemoryContext caller;

	if (held->taken == held->last)
		gj_held_rows_clear(held);
	caller = MemoryContextSwitchTo(held->memory);
	held->last = held->last->next = palloc(sizeof(HeldRow));
	held->last->tuple = ExecCopySlotMinimalTuple(row);
	MemoryContextSwitchTo(caller);
	return MemoryContextMemAllocated(held->memory, false) < MOST_BYTES;
}

void
gj_held_rows_release(GjHeldRows *held)
{
	held->released = held->last;
}

void
gj_held_rows_drop(GjHeldRows *held)
{
	held->last = held->released;
}

bool
gj_held_rows_are_due(const GjHeldRows *held)
{
	return held->taken != held->released;
}

TupleTableSlot *
gj_held_rows_take(GjHeldRows *held)
{
	Assert(gj_held_rows_are_due(held));
	held->taken = held->taken->next;
	return ExecStoreMinimalTuple(held->taken->tuple, held->slot, false);
}
