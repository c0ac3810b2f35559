/*
 * consumers.h
 *		Finding out which joins of a query will be read to their end.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_CONSUMERS_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_CONSUMERS_H

#include "executor/execdesc.h"

/* Sets is_read_whole in each join state of a query that has been started. */
extern void gj_find_consumers(QueryDesc *query);

#endif
