/*
 * records.h
 *		Columns of type record, whose fields EXPLAIN cannot name above a node.
 *
 * EXPLAIN looks for a record's definition in a plan's left and right inputs, which a custom scan
 * does not have. It then makes names up, or fails.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_RECORDS_H
#define GPUJOIN_NODES_SHARED_PLAN_RECORDS_H

#include "nodes/pathnodes.h"

/* Whether a subquery gives the join such a column, in a statement that takes a record's field. */
extern bool gj_hides_record_fields(const PlannerInfo *root, const RelOptInfo *join);

#endif
