/*
 * inner_copy.c
 *		A tuplestore of the inner plan's rows, with a read pointer for each of two readers.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "nodes/adaptive/exec/inner_copy.h"
#include "nodes/adaptive/exec/input.h"
#include "support/compat.h"

typedef struct Reader
{
	GjRowSource source;
	GjInnerCopy *copy;
	int pointer;
	int64 rows_read;
	TupleTableSlot *slot;
} Reader;

struct GjInnerCopy
{
	PlanState *plan;
	PlanState *native;
	Tuplestorestate *rows;
	int64 count;
	bool plan_has_ended;
	Reader for_engine;
	Reader for_native;
};

/* A row is stored before it is read, so that no read pointer ever comes to the end. */
static TupleTableSlot *
next_row(GjRowSource *source)
{
	Reader *reader = (Reader *) source;
	GjInnerCopy *copy = reader->copy;

	if (reader->rows_read == copy->count)
	{
		TupleTableSlot *slot = copy->plan_has_ended ? NULL : ExecProcNode(copy->plan);

		if ((copy->plan_has_ended = TupIsNull(slot)))
			return NULL;
		tuplestore_puttupleslot(copy->rows, slot);
		copy->count++;
	}
	tuplestore_select_read_pointer(copy->rows, reader->pointer);
	if (!tuplestore_gettupleslot(copy->rows, true, false, reader->slot))
		elog(ERROR, "an inner row of a join is missing from its copy");
	reader->rows_read++;
	return reader->slot;
}

static void
rewind_reader(GjRowSource *source)
{
	Reader *reader = (Reader *) source;

	tuplestore_select_read_pointer(reader->copy->rows, reader->pointer);
	tuplestore_rescan(reader->copy->rows);
	reader->rows_read = 0;
}

/*
 * The planner cannot see that JoinInput depends on parameters, so those that keep its rows are
 * told.
 */
static void
tell_native_plan(GjInnerCopy *copy)
{
	for (PlanState *node = copy->native; node != NULL;
		 node = innerPlanState(node) != NULL ? innerPlanState(node) : outerPlanState(node))
		node->chgParam = bms_add_members(node->chgParam, copy->plan->chgParam);
}

/* The node's own rescan. With changed parameters, the plan's next row does the plan's. */
static void
rescan(GjRowSource *source)
{
	GjInnerCopy *copy = ((Reader *) source)->copy;

	if (copy->plan->chgParam == NULL)
	{
		rewind_reader(source);
		return;
	}
	ExecClearTuple(copy->for_engine.slot);
	ExecClearTuple(copy->for_native.slot);
	tuplestore_clear(copy->rows);
	copy->count = copy->for_engine.rows_read = copy->for_native.rows_read = 0;
	copy->plan_has_ended = false;
	tell_native_plan(copy);
}

static TupleTableSlot *
make_slot(const GjMatchSide *inner)
{
	return ExecAllocTableSlot(&inner->child->state->es_tupleTable, inner->store.columns,
							  &TTSOpsMinimalTuple, 0);
}

GjInnerCopy *
gj_inner_copy_begin(GjMatchSide *inner, PlanState *native)
{
	GjInnerCopy *copy = palloc(sizeof(GjInnerCopy));

	*copy = (GjInnerCopy){inner->child, native, tuplestore_begin_heap(false, false, work_mem)};
	copy->for_engine = (Reader){{next_row, rescan}, copy, .slot = make_slot(inner)};
	copy->for_native = (Reader){{next_row, rewind_reader},
								copy,
								tuplestore_alloc_read_pointer(copy->rows, EXEC_FLAG_REWIND),
								.slot = make_slot(inner)};
	inner->source = &copy->for_engine.source;
	gj_connect_input(native, GJ_INNER, &copy->for_native.source);
	return copy;
}

void
gj_inner_copy_end(GjInnerCopy *copy)
{
	tuplestore_end(copy->rows);
}
