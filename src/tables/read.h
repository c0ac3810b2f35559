/*
 * read.h
 *		Reading one table into a job.
 */
#ifndef GPUJOIN_TABLES_READ_H
#define GPUJOIN_TABLES_READ_H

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

#endif
