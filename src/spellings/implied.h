/*
 * implied.h
 *		Finding a threshold that follows from conditions of which none is one.
 */
#ifndef GPUJOIN_SPELLINGS_IMPLIED_H
#define GPUJOIN_SPELLINGS_IMPLIED_H

#include "spellings/recognize.h"

typedef struct GjImplied
{
	Expr *threshold;
	Expr *source;   /* the condition before which it must be tested */
	List *replaced; /* the conditions that hold whenever it does */
} GjImplied;

/*
 * Finds a new threshold that every pair passes which passes the conditions, and fills in match as
 * gj_recognize_threshold() does. It raises no error for a pair for which its source raises none.
 */
extern bool gj_imply_threshold(const GjJoinSides *sides, List *conditions, GjCanFail can_fail,
							   GjImplied *implied, GjMatchPlan *match);

/* Returns the conditions with the threshold in its place. */
extern List *gj_insert_implied(List *conditions, const GjImplied *implied);

#endif
