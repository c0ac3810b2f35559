/*
 * levels.h
 *		Walking over the levels of a statement, each with the way back to those around it.
 */
#ifndef GPUJOIN_REWRITES_LEVELS_H
#define GPUJOIN_REWRITES_LEVELS_H

#include "nodes/parsenodes.h"

typedef struct GjLevel
{
	Query *query;
	const struct GjLevel *parent; /* NULL for the statement */
	int index;                    /* in the parent's range table, or 0 if it is not there */
	CommonTableExpr *cte;         /* the parent's WITH query that this is, or NULL */
} GjLevel;

typedef void (*GjLevelVisitor)(const GjLevel *level, void *context);

/* Visits all levels inside one, and then that one. A visitor may change the level that it gets. */
extern void gj_visit_levels(const GjLevel *level, GjLevelVisitor visit, void *context);

/* The context of a rewrite's visitor, which first only looks, and then changes a copy. */
typedef struct GjPass
{
	bool should_change;
	bool has_found; /* the visitor sets this if a level can be changed */
} GjPass;

/* Returns the changed copy of a statement, or NULL if the visitor finds nothing to change. */
extern Query *gj_rewrite_levels(Query *statement, GjLevelVisitor visit);

/* The level that an entry of a range table reads. False unless it is a subquery or a WITH query. */
extern bool gj_level_of_entry(const GjLevel *level, int index, GjLevel *source);

/* Whether a level is a SELECT that gives one row for each row of its FROM and WHERE. */
extern bool gj_only_projects(const Query *query);

#endif
