/*
 * index_scan.h
 *		GpuIndexScan, and what its plan holds.
 *
 * custom_private is a packed GjIndexScanOptions. custom_exprs is a list of GjIndexScanExpression.
 */
#ifndef GPUJOIN_NODES_INDEX_SCAN_EXEC_INDEX_SCAN_H
#define GPUJOIN_NODES_INDEX_SCAN_EXEC_INDEX_SCAN_H

#include "nodes/extensible.h"

#include "columns/distance_expr.h"

typedef enum GjIndexScanExpression
{
	GJ_INDEX_SCAN_VALUE, /* the position that is searched for */
	GJ_INDEX_SCAN_KEY,   /* that the rows are sorted by, or NULL */
	GJ_INDEX_SCAN_BOUND  /* of a threshold among the conditions, or NULL */
} GjIndexScanExpression;

typedef struct GjIndexScanOptions
{
	Oid index;
	GjDistanceExpr searched; /* the key's if there is one, and otherwise the threshold's */
	GjDistanceExpr bounded;  /* the threshold's */
	int threshold;           /* its place among the conditions, if there is a bound */
	bool nulls_first;
	bool key_is_unused; /* by the nodes above, though it is among the columns */
	double wanted;      /* entries that a search is expected to take */
} GjIndexScanOptions;

extern const CustomScanMethods gj_index_scan_methods;

extern bool gj_is_index_scan(const PlanState *node);

#endif
