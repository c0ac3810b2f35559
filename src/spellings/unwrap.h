/*
 * unwrap.h
 *		The steps that a query may apply to a distance without changing its order.
 */
#ifndef GPUJOIN_SPELLINGS_UNWRAP_H
#define GPUJOIN_SPELLINGS_UNWRAP_H

#include "spellings/recognize.h"

/* The tolerance of measure.c covers the rounding of so many. */
#define GJ_MOST_STEPS 6

/* Takes the outermost step of an expression into the measure, and returns the rest, or NULL. */
extern Expr *gj_unwrap(PlannerInfo *root, GjCall call, GjDistanceExpr *distance_expr);

/* Makes the measure an arc on the Earth of the extension that has this function. */
extern bool gj_add_arc(PlannerInfo *root, Oid sibling, GjDistanceExpr *distance_expr);

#endif
