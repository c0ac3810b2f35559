/*
 * fallible.h
 *		Expressions that a query may be keeping some of its rows from.
 */
#ifndef GPUJOIN_KNN_FALLIBLE_H
#define GPUJOIN_KNN_FALLIBLE_H

#include "nodes/nodes.h"

/* Whether an expression, or one of a list, is of a kind that fails for some ordinary values. */
extern bool gj_is_fallible(Node *expression);

#endif
