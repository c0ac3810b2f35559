/*
 * read.h
 *		Reading one table into a job.
 */
#ifndef GPUJOIN_TABLES_READ_H
#define GPUJOIN_TABLES_READ_H

#include "executor/spi.h"

#include "tables/formats.h"

typedef struct GjTableRead
{
	GjRowFormat *format; /* of the rows sent, or NULL if no row had a position */
	List *formats;       /* every format seen, with its number of rows */
	int64 key_bytes;     /* that the readers stacked for ranking */
	int64 records;
	int64 flaws[GJ_FLAW_COUNT];
	int64 non_points; /* geometries that were joined, and are not of type Point */
	int readers;      /* processes that took part */
} GjTableRead;

/*
 * Reads a table as the current user, in the active snapshot. Rows must have the given format or, if
 * that is NULL, the first one seen that agrees with "other", the other table's outline, if any.
 */
extern GjTableRead gj_read_table(GjJobHandle *job, const GjJoinRequest *request,
								 const GjSource *source, GjSide side, const GjRowFormat *format,
								 const GjOutline *other);

/* The name of a relation as it is written in a query. */
extern char *gj_qualified_name(Oid relation);

/* Columns of a relation as the list of a query, in which it is called t. */
extern char *gj_column_list(Oid relation, const GjColumn *columns, int count);

/* Inside SPI, these prepare any SELECT from such a t, and one of all a source's columns. */
extern SPIPlanPtr gj_prepare_select(const char *targets, Oid relation, const char *clauses,
									const SPIPrepareOptions *options);
extern SPIPlanPtr gj_prepare_rows(const GjSource *source);

/* Whether a query's columns have the source's types, which a view's function could have changed. */
extern bool gj_delivers(const GjSource *source, TupleDesc columns);

#endif
