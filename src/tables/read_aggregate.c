/*
 * read_aggregate.c
 *		The aggregate gpujoin_read(order, guard, columns...), which feeds rows to a reader.
 *
 * A partial aggregate runs inside each parallel worker, so rows reach the engine without passing
 * through a Gather. The result is the reports of all the readers, end to end.
 *
 * "order" is the handle of the shared memory that holds a GjReadOrder. Its type has no input, so
 * SQL cannot supply one. "guard" is ignored; describe_call() in read.c says what it is for.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/typcache.h"

#include "support/compat.h"
#include "tables/reader.h"

#define ORDER_ARGUMENT 1
#define FIRST_COLUMN_ARGUMENT 3

PG_FUNCTION_INFO_V1(gpujoin_read_order_in);
PG_FUNCTION_INFO_V1(gpujoin_read_row);
PG_FUNCTION_INFO_V1(gpujoin_read_combine);
PG_FUNCTION_INFO_V1(gpujoin_read_finish);
PG_FUNCTION_INFO_V1(gpujoin_read_restore);

typedef struct ReadState
{
	GjReader *reader;     /* NULL in a state that only gathers reports */
	dsm_segment *segment; /* if this process had to attach it */
	StringInfoData reports;

	/* For columns that come packed in a record. */
	TupleDesc record_type;
	Datum *values;
	bool *nulls;
	NullableDatum *row;
} ReadState;

static void
report_misuse(void)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("gpujoin_read can be called only by gpujoin's own functions"));
}

Datum
gpujoin_read_order_in(PG_FUNCTION_ARGS)
{
	report_misuse();
	PG_RETURN_NULL();
}

static MemoryContext
enter_aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		report_misuse();
	return MemoryContextSwitchTo(context);
}

static ReadState *
new_state(void)
{
	ReadState *state = palloc0(sizeof(ReadState));

	initStringInfo(&state->reports);
	return state;
}

static GjReadOrder *
find_order(ReadState *state, dsm_handle handle)
{
	dsm_segment *segment = dsm_find_mapping(handle);
	int leader_pid = MyProcPid;
	GjReadOrder *order;

	if (segment == NULL && IsParallelWorker())
	{
		segment = state->segment = dsm_attach(handle);
		leader_pid = MyProc->lockGroupLeader->pid;
	}
	if (segment == NULL || dsm_segment_map_length(segment) < sizeof(GjReadOrder))
		report_misuse();
	order = dsm_segment_address(segment);
	if (order->magic != GJ_READ_ORDER_MAGIC || order->leader_pid != leader_pid)
		report_misuse();
	return order;
}

static pg_noinline ReadState *
begin_reading(FunctionCallInfo fcinfo)
{
	MemoryContext outer = enter_aggregate_context(fcinfo);
	ReadState *state = new_state();
	List *types = NIL;
	GjReadOrder *order;

	if (PG_ARGISNULL(ORDER_ARGUMENT))
		report_misuse();
	order = find_order(state, PG_GETARG_UINT32(ORDER_ARGUMENT));
	if (order->packed)
	{
		HeapTupleHeader record = PG_GETARG_HEAPTUPLEHEADER(FIRST_COLUMN_ARGUMENT);
		int count = gj_column_count(&order->layout);

		state->record_type = lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(record),
														 HeapTupleHeaderGetTypMod(record));
		state->values = palloc(count * sizeof(Datum));
		state->nulls = palloc(count * sizeof(bool));
		state->row = palloc(count * sizeof(NullableDatum));
		for (int i = 0; i < state->record_type->natts; i++)
			types = lappend_oid(types, TupleDescAttr(state->record_type, i)->atttypid);
	}
	else
		for (int i = FIRST_COLUMN_ARGUMENT; i < PG_NARGS(); i++)
			types = lappend_oid(types, get_fn_expr_argtype(fcinfo->flinfo, i));
	state->reader = gj_reader_begin(
		order, types, IsA(fcinfo->context, AggState) ? outerPlanState(fcinfo->context) : NULL);
	MemoryContextSwitchTo(outer);
	return state;
}

static pg_noinline const NullableDatum *
unpack(ReadState *state, HeapTupleHeader record)
{
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(record), .t_data = record};

	heap_deform_tuple(&tuple, state->record_type, state->values, state->nulls);
	for (int i = 0; i < state->record_type->natts; i++)
		state->row[i] = (NullableDatum){state->values[i], state->nulls[i]};
	return state->row;
}

Datum
gpujoin_read_row(PG_FUNCTION_ARGS)
{
	ReadState *state = PG_ARGISNULL(0) ? begin_reading(fcinfo) : (ReadState *) PG_GETARG_POINTER(0);

	Assert(state->reader != NULL);
	gj_reader_add(state->reader,
				  state->record_type == NULL
					  ? &fcinfo->args[FIRST_COLUMN_ARGUMENT]
					  : unpack(state, PG_GETARG_HEAPTUPLEHEADER(FIRST_COLUMN_ARGUMENT)));
	PG_RETURN_POINTER(state);
}

/* Both the final function and the one that serializes a partial state. */
Datum
gpujoin_read_finish(PG_FUNCTION_ARGS)
{
	ReadState *state = (ReadState *) PG_GETARG_POINTER(0);

	/* A process that got no rows still counts as a reader. */
	if (PG_ARGISNULL(0))
		PG_RETURN_BYTEA_P(
			cstring_to_text_with_len((char *) &(GjReadReport){0}, sizeof(GjReadReport)));

	if (state->reader != NULL)
		gj_reader_finish(state->reader, &state->reports);
	if (state->segment != NULL)
		dsm_detach(state->segment);
	state->reader = NULL;
	state->segment = NULL;
	PG_RETURN_BYTEA_P(cstring_to_text_with_len(state->reports.data, state->reports.len));
}

Datum
gpujoin_read_restore(PG_FUNCTION_ARGS)
{
	bytea *reports = PG_GETARG_BYTEA_PP(0);
	ReadState *state = new_state();

	appendBinaryStringInfo(&state->reports, VARDATA_ANY(reports), (int) VARSIZE_ANY_EXHDR(reports));
	PG_RETURN_POINTER(state);
}

Datum
gpujoin_read_combine(PG_FUNCTION_ARGS)
{
	MemoryContext outer = enter_aggregate_context(fcinfo);
	ReadState *state = PG_ARGISNULL(0) ? new_state() : (ReadState *) PG_GETARG_POINTER(0);
	const StringInfoData *more = &((ReadState *) PG_GETARG_POINTER(1))->reports;

	appendBinaryStringInfo(&state->reports, more->data, more->len);
	MemoryContextSwitchTo(outer);
	PG_RETURN_POINTER(state);
}
