/*
 * lateral.h
 *		Making one side of a join a lateral subquery that keeps the nearest rows.
 */
#ifndef GPUJOIN_REWRITES_LATERAL_H
#define GPUJOIN_REWRITES_LATERAL_H

#include "rewrites/keep_nearest.h"
#include "rewrites/split_join.h"

/* Why a condition could raise an error in that form that it does not raise now, or NULL. */
extern const char *gj_lateral_obstacle(const GjSplitJoin *split);

/* Changes a level in place, and returns its new subquery. */
extern Query *gj_make_lateral(Query *level, const GjSplitJoin *split, const GjRanking *ranking);

#endif
