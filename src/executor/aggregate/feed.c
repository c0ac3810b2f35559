/*
 * feed.c
 *		The loop from a child's rows to records, which is nearly all that a fused hash join costs.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "executor/aggregate/feed.h"

void
gj_feed_init(GjFeed *feed, GjMatcher *matcher, GjSide side, const GjEquality *equality,
			 List *columns, List *widths)
{
	List *parts = matcher->plan.groups[side];
	int first = (int) (matcher->sides[side].values - matcher->css.ss.ss_ScanTupleSlot->tts_values);
	Bitmapset *used = NULL;
	ListCell *cell;

	*feed = (GjFeed){.matcher = matcher,
					 .side = side,
					 .format = equality->formats[side],
					 .record_bytes = gj_equality_record_bytes(equality, side),
					 .keeps_null_keys = side == GJ_OUTER && (equality->type == GJ_JOIN_LEFT ||
															 equality->type == GJ_JOIN_ANTI)};
	gj_key_packer_init(&feed->packer, parts, widths, &matcher->css.ss.ps);
	foreach (cell, columns)
		feed->columns[foreach_current_index(cell)] = lfirst_node(Var, cell)->varattno - 1;

	foreach (cell, pull_var_clause((Node *) list_make2(parts, columns), 0))
		used = bms_add_member(used, lfirst_node(Var, cell)->varattno - 1 - first);
	feed->used = palloc(bms_num_members(used) * sizeof(int));
	for (int column = -1; (column = bms_next_member(used, column)) >= 0;)
		feed->used[feed->used_count++] = column;
}

/* Writes what follows the key. The Datum of a narrower integer is extended as an int32 is. */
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

/* Unlike gj_side_fetch(), it deforms and copies no more than is used. */
static inline bool
fetch_row(const GjFeed *feed, GjMatchSide *side)
{
	TupleTableSlot *slot = gj_side_next_slot(side);

	if (TupIsNull(slot))
		return false;
	slot_getsomeattrs(slot, feed->used[feed->used_count - 1] + 1);
	for (int i = 0; i < feed->used_count; i++)
	{
		side->values[feed->used[i]] = slot->tts_values[feed->used[i]];
		side->nulls[feed->used[i]] = slot->tts_isnull[feed->used[i]];
	}
	return true;
}

int64
gj_feed(const GjFeed *feed, int64 most_records)
{
	GjMatchSide *side = &feed->matcher->sides[feed->side];
	ExprContext *context = feed->matcher->css.ss.ps.ps_ExprContext;
	GjRowWriter *writer = &side->writer;
	int64 records = 0;

	if (writer->job == NULL)
		gj_writer_init(writer, feed->matcher->job, feed->side, 0, feed->record_bytes);
	while (records < most_records && fetch_row(feed, side))
	{
		char *record = gj_writer_reserve(writer, 0);
		bool has_key = gj_pack_key(&feed->packer, context, record);

		CHECK_FOR_INTERRUPTS();
		if (!context->ecxt_per_tuple_memory->isReset)
			ResetExprContext(context);
		if (!has_key && !feed->keeps_null_keys)
			continue;
		write_columns(feed, context->ecxt_scantuple, record + feed->packer.key_bytes,
					  has_key ? 0 : GJ_NULL_KEY);
		gj_writer_commit(writer, 0);
		records++;
	}
	return records;
}
