/*
 * same_rows.h
 *		Telling whether the two sides of a matcher are the same rows.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SAME_ROWS_H
#define GPUJOIN_NODES_SHARED_EXEC_SAME_ROWS_H

#include "nodes/shared/exec/join_state.h"

/*
 * For each outer column, the inner one that has its value. NULL unless both children return the
 * same rows, with the same position, groups and key, and the inner one has all of those columns.
 * Every participant of a parallel query comes to the same answer.
 */
extern int *gj_columns_of_same_rows(const GjJoinState *join_state);

#endif
