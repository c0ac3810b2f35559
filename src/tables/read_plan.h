/*
 * read_plan.h
 *		Planning the query that reads a table.
 */
#ifndef GPUJOIN_TABLES_READ_PLAN_H
#define GPUJOIN_TABLES_READ_PLAN_H

#include "executor/spi.h"
#include "nodes/pathnodes.h"

/* Sets a table's number of workers while gj_plan_read() is planning, and otherwise does nothing. */
extern void gj_choose_table_readers(Oid relation, bool inheritance_parent, RelOptInfo *rel);

/* Plans a prepared query, with as many workers as its tables' real sizes call for. */
extern void gj_plan_read(SPIPlanPtr query);

#endif
