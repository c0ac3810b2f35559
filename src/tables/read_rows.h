/*
 * read_rows.h
 *		Reading a table whose rows must first come to the leader.
 */
#ifndef GPUJOIN_TABLES_READ_ROWS_H
#define GPUJOIN_TABLES_READ_ROWS_H

#include "executor/spi.h"

#include "tables/reader.h"

/* Runs a prepared query of the order's columns. Returns the report, as the aggregate would. */
extern bytea *gj_read_rows(SPIPlanPtr query, GjReadOrder *order);

#endif
