/*
 * peel.h
 *		The steps that a query may apply to a distance without changing its order.
 */
#ifndef GPUJOIN_PEEL_H
#define GPUJOIN_PEEL_H

#include "planner/match/recognize.h"

/* The slack of measure.c covers the rounding of so many. */
#define GJ_MOST_STEPS 6

/* Takes the outermost step of an expression into the measure, and returns the rest, or NULL. */
extern Expr *gj_peel(PlannerInfo *root, GjCall call, GjMeasure *measure);

/* Makes the measure an arc on the Earth of the extension that has this function. */
extern bool gj_add_arc(PlannerInfo *root, Oid sibling, GjMeasure *measure);

#endif
