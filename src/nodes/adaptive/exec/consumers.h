/*
 * consumers.h
 *		Finding out which joins of a query will be read to their end, and how far the others will.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_CONSUMERS_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_CONSUMERS_H

#include "executor/execdesc.h"

#include "nodes/shared/exec/join_state.h"

/* Sets is_read_whole and the demand in each join state of a query that has been started. */
extern void gj_find_consumers(QueryDesc *query);

/* How many more rows of a join a LIMIT or the present FETCH is sure to read, if they exist. */
extern double gj_rows_demanded(const GjJoinState *join_state);

/*
 * Whether the client, unknown to the planner, fetches the join's rows a few at a time, as a FOR
 * loop in PL/pgSQL or a driver with a fetch size does.
 */
extern bool gj_client_may_stop(const GjJoinState *join_state);

/* Whether such a client wants just one row, as SELECT INTO does. */
extern bool gj_client_takes_one_row(const GjJoinState *join_state);

/* Installs the hook that notes how many rows each FETCH asks for. */
extern void gj_watch_fetches(void);

#endif
