/*
 * fused_feed.h
 *		Turning one side's rows into the records of a fused hash job. No row is kept.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_FUSED_FEED_H
#define GPUJOIN_NODES_HASH_EXEC_FUSED_FEED_H

#include "nodes/hash/exec/key.h"
#include "nodes/shared/exec/join_state.h"

typedef struct GjFeed
{
	GjJoinState *join_state;
	GjSide side;
	ExprContext *context;
	GjKeyPacker packer;
	int columns[GJ_MAX_COLUMNS]; /* the record's columns, as indexes in the scan tuple */
	GjRecordFormat format;
	size_t record_bytes;
	bool keeps_null_keys; /* rows that can match nothing are sent too */
	int *used; /* the child's columns that the keys and the record need, in ascending order */
	int used_count;
	AttrNumber *table_columns; /* their attnums, if the child only scans a table; or NULL */
} GjFeed;

/* Prepares a side's feed. columns are Vars of the scan tuple; widths are the key parts' bytes. */
extern void gj_feed_init(GjFeed *feed, GjJoinState *join_state, GjSide side,
						 const GjEquality *equality, List *columns, List *widths);

/* Writes most_records >= 1 records, or fewer if the child ends, and returns how many. */
extern int64 gj_feed(const GjFeed *feed, int64 most_records);

#endif
