/*
 * pair_bound.h
 *		Recognizing a bound that is computed from both sides, or that is written as a gap.
 */
#ifndef GPUJOIN_SPELLINGS_PAIR_BOUND_H
#define GPUJOIN_SPELLINGS_PAIR_BOUND_H

#include "spellings/recognize.h"

/* Sets match's bound and its terms, if the bound is arithmetic on values of single sides. */
extern bool gj_recognize_pair_bound(const GjJoinSides *sides, Expr *bound, GjMatchPlan *match);

typedef bool (*GjRecognizer)(const GjJoinSides *sides, Expr *expression, GjMatchPlan *match);

/*
 * Recognizes a comparison such as distance - a.r - b.r < 5, or distance / (a.r + b.r) < 1, whose
 * argument of that index holds the distance. stays_below says that it must be the lesser one.
 */
extern bool gj_recognize_gap(const GjJoinSides *sides, OpExpr *clause, int index, bool stays_below,
							 GjRecognizer recognize_distance, GjMatchPlan *match);

#endif
