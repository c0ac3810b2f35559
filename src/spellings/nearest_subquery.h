/*
 * nearest_subquery.h
 *		Subqueries that look for the nearest rows to an outer row.
 */
#ifndef GPUJOIN_SPELLINGS_NEAREST_SUBQUERY_H
#define GPUJOIN_SPELLINGS_NEAREST_SUBQUERY_H

#include "nodes/parsenodes.h"

/* Whether a subquery has a limit, and sorts first by something of its own row and the outer one. */
extern bool gj_knn_resembles(Query *subquery);

/* Why a subquery that gj_knn_resembles() cannot become a join, as a sentence, or NULL. */
extern const char *gj_knn_obstacle(Query *subquery);

/* Whether a query locks rows, at any depth. */
extern bool gj_locks_rows(Query *query);

/* What a rewrite tells the planner about an ORDER BY ... LIMIT that it has added. */
#define GJ_MARK_EXACT 0x1        /* no index may give the order */
#define GJ_MARK_MAY_USE_GIST 0x2 /* except GiST and SP-GiST */
#define GJ_MARK_JOIN 0x4         /* the subquery was one side of a plain join */
#define GJ_MARK_OVERALL 0x8      /* only the first rows of that whole join are needed */

/* Marks last through copies of the subquery. One that a user wrote has none. */
extern void gj_mark_subquery(Query *subquery, int marks);
extern int gj_subquery_marks(const Query *subquery);

/* The parts of a condition that AND joins, at any depth. */
extern List *gj_conjuncts(Node *condition);

/*
 * Strips a copy of a nearest subquery down to its FROM list and the conditions that do not mention
 * the outer row. Returns the others, and those for which also_loses, if given, is true.
 */
extern List *gj_reduce_to_table(Query *copy, bool (*also_loses)(Node *condition, void *context),
								void *context);

#endif
