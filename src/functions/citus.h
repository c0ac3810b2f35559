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

/* Citus insists on being the first library, so the answer is final once ours is loaded. */
extern bool gj_citus_is_loaded(void);

/*
 * Adjusts the planner's options for a query, and may set gj_citus_forbids_nodes. The caller
 * restores that when the query is planned.
 */
extern void gj_prepare_for_citus(Query *query, const char *text, int *options);

/* Whether a call of one of our functions may read a Citus table, and so needs a serial plan. */
extern bool gj_may_read_citus_table(const FuncExpr *call);

/* Whether Citus has taken the statement, to run it on its shards. */
extern bool gj_is_citus_plan(const PlannedStmt *statement);

#endif
