/*
 * kind.h
 *		Recognizing the subqueries that look rows up by their distance to a row of a level above.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_KIND_H
#define GPUJOIN_NODES_LOOKUP_PLAN_KIND_H

#include "nodes/parsenodes.h"

/* The forms that a join node can serve. Each has a FROM, a WHERE, and nothing but what is shown. */
typedef enum GjLookupKind
{
	GJ_LOOKUP_NONE,
	GJ_LOOKUP_NEAREST, /* ORDER BY distance LIMIT k */
	GJ_LOOKUP_WITHIN,  /* a radius, and OFFSET 0 */
	GJ_LOOKUP_FIRST,   /* a radius, and LIMIT 1 */
	GJ_LOOKUP_COUNT    /* a radius, and count(*) as the select list */
} GjLookupKind;

/* These take a subquery that is not yet planned. */
extern GjLookupKind gj_lookup_kind(Query *subquery);

/* Whether it has a limit, and sorts first by a known distance from its rows to those above. */
extern bool gj_wants_nearest(Query *subquery);

/* The same, but false if the farthest rows come first. */
extern bool gj_puts_nearest_first(Query *subquery);

/* Whether one of its conditions limits such a distance. */
extern bool gj_has_radius(List *conditions);

/* For one that does neither: if it has such a distance all the same, says what to write instead. */
extern void gj_explain_no_lookup(Query *subquery);

/* Whether it returns nothing but count(*) of its rows, and whether it has just LIMIT 1. */
extern bool gj_only_counts_rows(const Query *subquery);
extern bool gj_wants_any_row(const Query *subquery);

/* How many levels up lies the nearest that it refers to, be it for a WITH query; or 0 for none. */
extern Index gj_outer_depth(Query *subquery, bool counts_ctes);

#endif
