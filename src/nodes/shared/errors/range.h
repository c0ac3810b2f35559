/*
 * range.h
 *		The values that an expression can take, as far as its squares and clamps tell.
 */
#ifndef GPUJOIN_NODES_SHARED_ERRORS_RANGE_H
#define GPUJOIN_NODES_SHARED_ERRORS_RANGE_H

#include "nodes/primnodes.h"

/* Whether a number is sure to be NULL, NaN, or from low to high. */
extern bool gj_stays_within(Expr *number, double low, double high);

#endif
