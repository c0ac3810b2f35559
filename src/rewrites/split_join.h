/*
 * split_join.h
 *		Seeing a level's FROM and WHERE as one join of two sides.
 */
#ifndef GPUJOIN_REWRITES_SPLIT_JOIN_H
#define GPUJOIN_REWRITES_SPLIT_JOIN_H

#include "nodes/parsenodes.h"

#include "spellings/match_plan.h"

/* It shares nodes with the level. */
typedef struct GjSplitJoin
{
	Node *trees[GJ_SIDE_COUNT];
	List *conditions[GJ_SIDE_COUNT]; /* those that decide about a pair are the inner side's */
	Bitmapset *inner;                /* the range table entries of that side */
	Bitmapset *cut_joins;            /* the entries of the joins that had tables of both sides */
	int left_join;                   /* the one that had the inner side on its right, or 0 */
	bool keeps_unmatched;            /* outer rows, padded with NULLs */
} GjSplitJoin;

/* The range table entries in a tree of joins, with those of the joins. */
extern Bitmapset *gj_members_of(Node *tree);

/*
 * Splits a level, without changing it, so that the given entries are on the given sides. extra has
 * more conditions for its WHERE. Returns why that cannot be done, as a sentence, or NULL.
 */
extern const char *gj_split_join(Query *level, List *extra, const Bitmapset *outer,
								 const Bitmapset *inner, GjSplitJoin *split);

/* The level's list of grouped expressions, where its range table has one. */
extern List *gj_grouped_expressions(const Query *level);

#endif
