/*
 * reader.h
 *		One process's part in reading a table: rows in, records out.
 *
 * read.c writes an order in shared memory and runs a query. In each process of that query, the
 * aggregate of read_aggregate.c feeds its rows to a reader, and returns the reader's report.
 */
#ifndef GPUJOIN_TABLES_READER_H
#define GPUJOIN_TABLES_READER_H

#include "lib/stringinfo.h"
#include "storage/spin.h"

#include "tables/formats.h"

#define GJ_READ_ORDER_MAGIC 0x676a7264u

/* A coordinate may be rounded to float64 if eps is at least so many times the step. */
#define GJ_LEAST_STEPS_IN_EPS 1000

/* The instructions that every reader of one table follows. They lie in shared memory. */
typedef struct GjReadOrder
{
	uint32 magic;
	int leader_pid;
	GjJobHandle *leader_job; /* means nothing in another process */
	GjTicket ticket;
	GjSide side;
	GjMetric metric;
	GjElement element;
	bool metric_given;
	bool skip_invalid;
	double widest_step; /* of gj_rounding_step(), beyond which a row is an error */
	bool packed;        /* there are too many columns for arguments, so they come as one record */
	Oid relation;
	GjRowLayout layout;
	GjOutline other; /* the other table's, if it is known */
	slock_t format_lock;
	GjColumn columns[FLEXIBLE_ARRAY_MEMBER];

	/* The table's GjRowFormat follows. The leader sets it, or else the first reader of a row. */
} GjReadOrder;

static inline size_t
gj_order_format_offset(const GjRowLayout *layout)
{
	return MAXALIGN(offsetof(GjReadOrder, columns) + gj_column_count(layout) * sizeof(GjColumn));
}

static inline GjRowFormat *
gj_order_format(GjReadOrder *order)
{
	return (GjRowFormat *) ((char *) order + gj_order_format_offset(&order->layout));
}

/* What one reader saw. It is followed by format_count GjRowFormats. */
typedef struct GjReadReport
{
	int64 records;
	int64 key_bytes; /* stacked for ranking */
	int64 flaws[GJ_FLAW_COUNT];
	int64 non_points; /* geometries that were joined, and are not of type Point */
	int64 format_count;
} GjReadReport;

typedef struct GjReader GjReader;
struct PlanState;

/*
 * delivered lists the types of the columns to come, and plan, if it is known, gives them. The
 * reader lives in the current context.
 */
extern GjReader *gj_reader_begin(GjReadOrder *order, List *delivered, struct PlanState *plan);

/* Adds a row to the job. May leave garbage in the current memory context. */
extern void gj_reader_add(GjReader *reader, const NullableDatum *row);

/* Hands the last buffers to the job, and appends the report. */
extern void gj_reader_finish(GjReader *reader, StringInfo reports);

#endif
