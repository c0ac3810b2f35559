/*
 * unwrap.h
 *		The steps that a query may apply to a distance without changing its order.
 */
#ifndef GPUJOIN_SPELLINGS_UNWRAP_H
#define GPUJOIN_SPELLINGS_UNWRAP_H

#include "spellings/recognize.h"

/* The most steps around one distance. The tolerance in distance_expr.c covers their rounding. */
#define GJ_MOST_STEPS 6

/* Takes call, the outermost step, into distance_expr. Returns its operand, or NULL if it cannot. */
extern Expr *gj_unwrap(PlannerInfo *root, GjCall call, GjDistanceExpr *distance_expr);

/* Makes distance_expr an arc on earthdistance's Earth. sibling is a function of that extension. */
extern bool gj_add_arc(PlannerInfo *root, Oid sibling, GjDistanceExpr *distance_expr);

#endif
