/*
 * fused_feed.c
 *		The loop from a child's rows to records, which is nearly all that a fused hash join costs.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "nodes/hash/exec/fused_feed.h"
#include "support/compat.h"

StaticAssertDecl((1u << GJ_MAX_COLUMNS) <= GJ_NULL_KEY, "a record has a NULL bit for each column");

/* Whether a plan does nothing but return columns of every visible row of an ordinary table. */
static bool
only_scans_table(const PlanState *child)
{
	ListCell *cell;

	if (!IsA(child, SeqScanState) || child->qual != NULL || child->state->es_epq_active != NULL ||
		((const ScanState *) child)->ss_currentRelation->rd_tableam != GetHeapamTableAmRoutine())
		return false;
	foreach (cell, child->plan->targetlist)
	{
		const Var *column = (const Var *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(column, Var) || column->varattno <= 0)
			return false;
	}
	return true;
}

static AttrNumber *
find_table_columns(const GjFeed *feed, const PlanState *child)
{
	AttrNumber *columns = palloc(feed->used_count * sizeof(AttrNumber));

	for (int i = 0; i < feed->used_count; i++)
	{
		Expr *column = list_nth_node(TargetEntry, child->plan->targetlist, feed->used[i])->expr;

		columns[i] = castNode(Var, column)->varattno;
	}
	return columns;
}

void
gj_feed_init(GjFeed *feed, GjJoinState *join_state, GjSide side, const GjEquality *equality,
			 List *columns, List *widths)
{
	List *parts = join_state->plan.groups[side];
	int first =
		(int) (join_state->sides[side].values - join_state->css.ss.ss_ScanTupleSlot->tts_values);
	Bitmapset *used = NULL;
	ListCell *cell;

	*feed = (GjFeed){.join_state = join_state,
					 .side = side,
					 .context = join_state->css.ss.ps.ps_ExprContext,
					 .format = equality->formats[side],
					 .record_bytes = gj_equality_record_bytes(equality, side),
					 .keeps_null_keys = side == GJ_OUTER && (equality->type == GJ_JOIN_LEFT ||
															 equality->type == GJ_JOIN_ANTI)};
	Assert(list_length(columns) == feed->format.column_count);
	gj_key_packer_init(&feed->packer, parts, widths, &join_state->css.ss.ps);
	foreach (cell, columns)
		feed->columns[foreach_current_index(cell)] = lfirst_node(Var, cell)->varattno - 1;

	foreach (cell, pull_var_clause((Node *) list_make2(parts, columns), 0))
		used = bms_add_member(used, lfirst_node(Var, cell)->varattno - 1 - first);
	feed->used = palloc(bms_num_members(used) * sizeof(int));
	for (int column = -1; (column = bms_next_member(used, column)) >= 0;)
		feed->used[feed->used_count++] = column;
	Assert(feed->used_count > 0);
	if (only_scans_table(join_state->sides[side].child))
		feed->table_columns = find_table_columns(feed, join_state->sides[side].child);
}

/* Writes a record's columns and NULL bits at field. A narrower integer is written as an int32. */
static inline void
write_columns(const GjFeed *feed, const TupleTableSlot *row, char *field, uint32 nulls)
{
	for (int i = 0; i < feed->format.column_count; i++)
	{
		Datum value = row->tts_values[feed->columns[i]];

		if (feed->format.column_bytes[i] == sizeof(int32))
			memcpy(field, &(int32){DatumGetInt32(value)}, sizeof(int32));
		else
			memcpy(field, &(int64){DatumGetInt64(value)}, sizeof(int64));
		field += feed->format.column_bytes[i];
		nulls |= (uint32) row->tts_isnull[feed->columns[i]] << i;
	}
	if (feed->format.nullable)
		memcpy(field, &nulls, sizeof(nulls));
}

/* Sends the record of the row in the scan tuple. Returns false if the row needs none. */
static pg_attribute_always_inline bool
write_record(const GjFeed *feed, GjRowWriter *writer)
{
	ExprContext *context = feed->context;
	char *record = gj_writer_reserve(writer, 0);
	bool has_key = gj_pack_key(&feed->packer, context, record);

	CHECK_FOR_INTERRUPTS();
	if (unlikely(!context->ecxt_per_tuple_memory->isReset))
		ResetExprContext(context);
	if (!has_key && !feed->keeps_null_keys)
		return false;
	write_columns(feed, context->ecxt_scantuple, record + feed->packer.key_bytes,
				  has_key ? 0 : GJ_NULL_KEY);
	gj_writer_commit(writer, 0);
	return true;
}

static int64
feed_from_child(const GjFeed *feed, GjMatchSide *side, int64 most_records)
{
	int64 records = 0;

	while (records < most_records)
	{
		TupleTableSlot *slot = gj_side_next_slot(side);

		if (TupIsNull(slot))
			break;
		slot_getsomeattrs(slot, feed->used[feed->used_count - 1] + 1);
		for (int i = 0; i < feed->used_count; i++)
		{
			side->values[feed->used[i]] = slot->tts_values[feed->used[i]];
			side->nulls[feed->used[i]] = slot->tts_isnull[feed->used[i]];
		}
		records += write_record(feed, &side->writer);
	}
	return records;
}

/* Reads a column of a heap tuple. A row from before ADD COLUMN has the default given then. */
static inline Datum
table_value(HeapTuple tuple, AttrNumber column, TupleDesc columns, bool *is_null)
{
	return likely(column <= (int) HeapTupleHeaderGetNatts(tuple->t_data))
			   ? fastgetattr(tuple, column, columns, is_null)
			   : getmissingattr(columns, column, is_null);
}

/*
 * Continues the child's table scan directly, since its slots and projection would take more time
 * than all the rest. The feed is a copy, so the compiler knows that no record overwrites it.
 */
static int64
feed_from_table(GjFeed feed, GjMatchSide *side, int64 most_records)
{
	ScanState *child = (ScanState *) side->child;
	TupleDesc columns = RelationGetDescr(child->ss_currentRelation);
	int64 rows = 0;
	int64 records = 0;
	HeapTuple tuple;

	ExecClearTuple(child->ss_ScanTupleSlot);
	if (child->ps.instrument != NULL)
		InstrStartNode(child->ps.instrument);
	for (; records < most_records &&
		   (tuple = heap_getnext(child->ss_currentScanDesc, ForwardScanDirection)) != NULL;
		 rows++)
	{
		for (int i = 0; i < feed.used_count; i++)
			side->values[feed.used[i]] =
				table_value(tuple, feed.table_columns[i], columns, &side->nulls[feed.used[i]]);
		records += write_record(&feed, &side->writer);
	}
	if (child->ps.instrument != NULL)
		InstrStopNode(child->ps.instrument, (double) rows);
	return records;
}

int64
gj_feed(const GjFeed *feed, int64 most_records)
{
	GjMatchSide *side = &feed->join_state->sides[feed->side];

	Assert(most_records >= 1);
	if (side->writer.job == NULL)
		gj_writer_init(&side->writer, feed->join_state->job, feed->side, 0, feed->record_bytes);
	if (feed->table_columns == NULL)
		return feed_from_child(feed, side, most_records);

	/* Taking the first row from the child makes it begin its scan, or begin it again. */
	return feed_from_child(feed, side, 1) == 0 ? 0
											   : 1 + feed_from_table(*feed, side, most_records - 1);
}
