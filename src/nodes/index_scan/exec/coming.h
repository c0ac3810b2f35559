/*
 * coming.h
 *		How a join tells the index scans on its inner side which values they are about to get.
 *
 * A scan then searches for many in one pass. It still compares each value that it really gets, so
 * wrong news costs time, and never a row.
 */
#ifndef GPUJOIN_NODES_INDEX_SCAN_EXEC_COMING_H
#define GPUJOIN_NODES_INDEX_SCAN_EXEC_COMING_H

#include "nodes/execnodes.h"

#include "columns/distance_expr.h"
#include "common/cache.h"

typedef struct GjComingValue
{
	int32 dims;
	const char *position; /* usable, or NULL */
} GjComingValue;

typedef struct GjComingValues
{
	GjComingValue values[GJ_CACHE_BATCH];
	int count;
	int present; /* the one of the outer row in hand, if it is below count */

	/* Scans add to these, and the join resets them for each row. */
	double paid_ahead; /* seconds that they have spent in passes for many */
	double owed;       /* this row's share of such passes */
} GjComingValues;

/* Has the scans in a plan that search by this distance heed the values. */
extern void gj_announce_values(PlanState *plan, const GjDistanceExpr *distance_expr,
							   GjComingValues *coming);

#endif
