/*
 * exact.h
 *		Calls whose value is the engine's own distance, bit for bit, and so need not be made.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_EXACT_H
#define GPUJOIN_NODES_KNN_EXEC_EXACT_H

#include "spellings/match_plan.h"

/* Below this distance squares underflow, which the engine avoids and PostGIS does not. */
#define GJ_LEAST_EXACT_DISTANCE 0x1p-400

/* Whether an expression gives the engine's distance wherever gj_is_exact_distance() holds. */
extern bool gj_is_exact_call(const GjMatchPlan *plan, Expr *expression);

/* Whether an engine's distance may stand for an exact call. NaN, for unknown, may not. */
static inline bool
gj_is_exact_distance(double distance)
{
	return distance >= GJ_LEAST_EXACT_DISTANCE || distance == 0;
}

#endif
