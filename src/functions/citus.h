/*
 * citus.h
 *		Planning beside Citus.
 */
#ifndef GPUJOIN_FUNCTIONS_CITUS_H
#define GPUJOIN_FUNCTIONS_CITUS_H

#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

/* True while a query is planned in which Citus could crash on a Custom Scan. */
extern bool gj_citus_forbids_nodes;

/* Whether Citus is loaded. It must be the first library, so the answer cannot change later. */
extern bool gj_citus_is_loaded(void);

/*
 * Takes parallelism out of *options if the query may read a Citus table, and may set
 * gj_citus_forbids_nodes. The caller restores that variable once the query is planned.
 */
extern void gj_prepare_for_citus(Query *query, const char *text, int *options);

/* Whether a call of one of our functions may read a Citus table, and so needs a serial plan. */
extern bool gj_may_read_citus_table(const FuncExpr *call);

/* Whether Citus has taken the statement, to run it on its shards. */
extern bool gj_is_citus_plan(const PlannedStmt *statement);

#endif
