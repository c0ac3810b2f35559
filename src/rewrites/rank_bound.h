/*
 * rank_bound.h
 *		How many rows the rest of a statement keeps, as an expression for a LIMIT.
 */
#ifndef GPUJOIN_REWRITES_RANK_BOUND_H
#define GPUJOIN_REWRITES_RANK_BOUND_H

#include "rewrites/levels.h"

extern Node *gj_row_count(int64 count);

/*
 * A bigint of at least 1, such that all who read a level drop the rows in which an integer column
 * is greater or NULL. Returns NULL if there is none of constants and parameters.
 */
extern Node *gj_rank_bound(const GjLevel *level, AttrNumber column);

/* The same for the rows that a level's LIMIT and OFFSET read. */
extern Node *gj_limit_bound(const Query *query);

#endif
