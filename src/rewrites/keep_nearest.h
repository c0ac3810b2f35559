/*
 * keep_nearest.h
 *		Cutting a level's input down to the nearest rows, where its result depends on no others.
 */
#ifndef GPUJOIN_REWRITES_KEEP_NEAREST_H
#define GPUJOIN_REWRITES_KEEP_NEAREST_H

#include "rewrites/levels.h"

/* Says that a level needs only the first rows of each group, of those that pass its WHERE. */
typedef struct GjRanking
{
	List *groups; /* expressions; NIL if all rows are one group */
	List *keys;   /* expressions, of which the first may be a distance */
	List *orders; /* a SortGroupClause for each key */
	Node *count;  /* a bigint of at least 1 */
	bool with_ties;
	bool is_aggregate;    /* min or max, which PostgreSQL too may take from an index */
	bool is_limit;        /* the level's own ORDER BY and LIMIT */
	const char *obstacle; /* why the level needs more rows after all, or NULL */
} GjRanking;

/* A quick test, with no look at the catalogs, of whether a key is computed from two relations. */
extern bool gj_may_be_distance(const GjLevel *level, Node *key);

/*
 * Whether a level can be cut down. If should_change, it is, in place. If not, the level stays as it
 * is, and gpujoin.explain_choice is told of any obstacle.
 */
extern bool gj_keep_nearest(const GjLevel *level, const GjRanking *ranking, bool should_change);

#endif
