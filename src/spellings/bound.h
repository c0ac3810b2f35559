/*
 * bound.h
 *		Recognizing what a threshold's bound depends on.
 */
#ifndef GPUJOIN_SPELLINGS_BOUND_H
#define GPUJOIN_SPELLINGS_BOUND_H

#include "spellings/recognize.h"

/* Whether a type is a float, an integer or numeric. */
extern bool gj_is_number(Oid type);

/* Sets match's bound and its kind, or returns false if the engine cannot be given that bound. */
extern bool gj_recognize_bound(const GjJoinSides *sides, Expr *bound, GjMatchPlan *match);

#endif
