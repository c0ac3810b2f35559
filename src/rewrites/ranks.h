/*
 * ranks.h
 *		Queries that rank all pairs by a distance, and keep only the first.
 */
#ifndef GPUJOIN_REWRITES_RANKS_H
#define GPUJOIN_REWRITES_RANKS_H

#include "nodes/parsenodes.h"

/* A GjRewrite that gives such queries the ORDER BY ... LIMIT for each row that they imply. */
extern Query *gj_limit_ranked_pairs(Query *statement, int options);

#endif
