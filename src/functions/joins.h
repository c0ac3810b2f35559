/*
 * joins.h
 *		The SQL functions that run a join.
 *
 * A function is its declaration in install/gpujoin.sql.in and its entries in joins.c.
 */
#ifndef GPUJOIN_FUNCTIONS_JOINS_H
#define GPUJOIN_FUNCTIONS_JOINS_H

#include "fmgr.h"

#include "functions/result_stream.h"

#define GJ_MAX_RESULT_COLUMNS 4

typedef struct GjFunction
{
	PGFunction entry;
	GjJobKind kind;
	uint32 flags;
	int column_count;
	const GjResultColumn *columns; /* of the result, in order */
} GjFunction;

/* Looks up one of the join functions that return a set. NULL for any other function. */
extern const GjFunction *gj_find_function(Oid function);

/* Like gj_find_function(), but also finds eps_suggest, which reads a table and returns no set. */
extern const GjFunction *gj_find_table_reader(Oid function);

#endif
