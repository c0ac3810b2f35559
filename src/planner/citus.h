/*
 * citus.h
 *		Planning beside Citus.
 */
#ifndef GPUJOIN_CITUS_H
#define GPUJOIN_CITUS_H

#include "nodes/plannodes.h"

/* True while a query is planned in which Citus could crash on a Custom Scan. */
extern bool gj_citus_forbids_nodes;

/* Does nothing unless Citus is loaded, which is always first. */
extern void gj_install_citus_hook(void);

/* Whether a call of one of our functions may read a Citus table, and so needs a serial plan. */
extern bool gj_may_read_citus_table(const FuncExpr *call);

/* Whether Citus has taken the statement, to run it on its shards. */
extern bool gj_is_citus_plan(const PlannedStmt *statement);

#endif
