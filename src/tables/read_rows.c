/*
 * read_rows.c
 *		Feeding one reader, in the leader, from a plain SELECT.
 *
 * This is for the tables over which another extension, such as Citus, would run the aggregate of
 * read_aggregate.c on other servers, out of reach of the job, and for a role that may not execute
 * that aggregate.
 */
#include "postgres.h"

#include "tcop/dest.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "tables/read_rows.h"

typedef struct RowReceiver
{
	DestReceiver methods;
	GjReadOrder *order;
	GjReader *reader;
	NullableDatum *row;
	MemoryContext row_context;
	StringInfoData report;
} RowReceiver;

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;
	MemoryContext outer;

	slot_getallattrs(slot);
	for (int i = 0; i < slot->tts_nvalid; i++)
		receiver->row[i] = (NullableDatum){slot->tts_values[i], slot->tts_isnull[i]};

	outer = MemoryContextSwitchTo(receiver->row_context);
	gj_reader_add(receiver->reader, receiver->row);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(receiver->row_context);
	return true;
}

static void
start_receiving(DestReceiver *self, int operation, TupleDesc columns)
{
	RowReceiver *receiver = (RowReceiver *) self;
	List *types = NIL;

	for (int i = 0; i < columns->natts; i++)
		types = lappend_oid(types, TupleDescAttr(columns, i)->atttypid);
	receiver->reader = gj_reader_begin(receiver->order, types, NULL);
	receiver->row = palloc(columns->natts * sizeof(NullableDatum));
}

/* Finishes the reader here, while the query still has its snapshot and its locks. */
static void
finish_receiving(DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;

	gj_reader_finish(receiver->reader, &receiver->report);
}

bytea *
gj_read_rows(SPIPlanPtr query, GjReadOrder *order)
{
	RowReceiver receiver = {
		.methods = {.receiveSlot = receive_row,
					.rStartup = start_receiving,
					.rShutdown = finish_receiving,
					.mydest = DestNone},
		.order = order,
		.row_context =
			AllocSetContextCreate(CurrentMemoryContext, "gpujoin row", ALLOCSET_DEFAULT_SIZES),
	};
	SPIExecuteOptions options = {.read_only = true, .dest = &receiver.methods};

	initStringInfo(&receiver.report);
	if (SPI_execute_plan_extended(query, &options) < 0)
		elog(ERROR, "could not read the rows of relation %u", order->relation);
	return cstring_to_text_with_len(receiver.report.data, receiver.report.len);
}
