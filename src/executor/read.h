/*
 * read.h
 *		Reading one table into a job.
 */
#ifndef GPUJOIN_READ_H
#define GPUJOIN_READ_H

#include "executor/shape.h"

typedef struct GjTableRead
{
	GjRowShape *shape; /* of the rows sent, or NULL if there were none to have one */
	List *shapes;      /* every shape seen, with its number of rows */
	int64 records;
	int64 flaws[GJ_FLAW_COUNT];
	int64 members; /* rows whose point is the one member of a collection */
	int readers;
} GjTableRead;

/*
 * Reads as the current user, in the active snapshot. Rows must have the given shape or, if that is
 * NULL, the first one seen that agrees with the other table's outline, which may be NULL too.
 */
extern GjTableRead gj_read_table(GjJob *job, const GjJoinRequest *request, const GjSource *source,
								 GjSide side, const GjRowShape *shape, const GjOutline *other);

/* The name of a relation as it is written in a query. */
extern char *gj_qualified_name(Oid relation);

#endif
