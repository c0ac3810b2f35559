/*
 * unwrap.h
 *		The steps that a query may apply to a distance without reversing the order of any two.
 */
#ifndef GPUJOIN_SPELLINGS_UNWRAP_H
#define GPUJOIN_SPELLINGS_UNWRAP_H

#include "spellings/recognize.h"

/* The most steps around one distance. The tolerance in distance_expr.c covers their rounding. */
#define GJ_MOST_STEPS 6

typedef enum GjStep
{
	GJ_STEP_NONE,
	GJ_STEP_KEEP,    /* an exact cast */
	GJ_STEP_CONVERT, /* a cast between float8 and numeric */
	GJ_STEP_NARROW,  /* a cast to float4 */
	GJ_STEP_NEGATE,
	GJ_STEP_ADD, /* this and the next three have a constant operand */
	GJ_STEP_SUBTRACT,
	GJ_STEP_MULTIPLY,
	GJ_STEP_DIVIDE,
	GJ_STEP_TO_PLACES, /* round() and its kin */
	GJ_STEP_TO_INTEGER /* a cast that rounds, and that fails for a NaN */
} GjStep;

extern GjStep gj_step_of(Oid function);

/* Takes call, the outermost step, into distance_expr. Returns its operand, or NULL if it cannot. */
extern Expr *gj_unwrap(PlannerInfo *root, GjCall call, GjDistanceExpr *distance_expr);

/* Makes distance_expr an arc on earthdistance's Earth. sibling is a function of that extension. */
extern bool gj_add_arc(PlannerInfo *root, Oid sibling, GjDistanceExpr *distance_expr);

#endif
