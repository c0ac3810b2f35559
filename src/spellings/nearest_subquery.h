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

/* The parts of a condition that AND joins, at any depth. */
extern List *gj_conjuncts(Node *condition);

/*
 * Strips a copy of a nearest subquery down to its FROM list and the conditions that do not mention
 * the outer row. Returns the others, and those for which also_loses, if given, is true.
 */
extern List *gj_reduce_to_table(Query *copy, bool (*also_loses)(Node *condition, void *context),
								void *context);

#endif
