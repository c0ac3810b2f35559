/*
 * windows.h
 *		Letting EXPLAIN show a join node whose outer rows have the results of window functions.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_WINDOWS_H
#define GPUJOIN_NODES_LOOKUP_PLAN_WINDOWS_H

#include "nodes/plannodes.h"

/* Call with a finished plan. It changes only how columns are named. */
extern void gj_name_window_columns(PlannedStmt *statement);

#endif
