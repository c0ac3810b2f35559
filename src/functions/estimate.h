/*
 * estimate.h
 *		Row counts for a call to a join function, from the catalogs alone.
 */
#ifndef GPUJOIN_FUNCTIONS_ESTIMATE_H
#define GPUJOIN_FUNCTIONS_ESTIMATE_H

#include "nodes/pathnodes.h"

#include "tables/request.h"

extern double gj_estimate_input_rows(PlannerInfo *root, FuncExpr *call);
extern double gj_estimate_result_rows(PlannerInfo *root, FuncExpr *call);

/* Whether the call's tables can be read while the calling query is in parallel mode. */
extern bool gj_input_allows_parallel(PlannerInfo *root, FuncExpr *call);

/* The fraction of all pairs that lie within eps, or -1 if the statistics cannot tell. */
extern double gj_distance_selectivity(const GjJoinRequest *request);

/* The fraction of a table's pairs that share a group, or -1 if the statistics cannot tell. */
extern double gj_group_selectivity(const GjTableRequest *table, double rows);

#endif
