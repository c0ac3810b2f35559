/*
 * lookup.h
 *		The lookups of the statement that is being planned. ../README.md says what a lookup is.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_LOOKUP_H
#define GPUJOIN_NODES_LOOKUP_PLAN_LOOKUP_H

#include "nodes/pathnodes.h"

#include "nodes/lookup/plan/kind.h"

typedef struct GjLookup
{
	GjLookupKind kind;
	const Query *written;
	Query *subquery; /* not planned; as a FROM item of the driver, with Params for outer columns */
	RelOptInfo *native; /* with PostgreSQL's own paths, and a target of the columns that are used */
	PlannerInfo *driver; /* the level whose rows it is run for */
	PlannerInfo *anchor; /* the subquery of the driver that has it */
	int param;           /* leads JoinMatches to the join node */
	bool is_certain;     /* each run of the anchor runs it, and reads all that its kind finds */
	bool suits_workers;  /* they may run the anchor */
	bool was_tried;      /* gj_explain_lookup() has been called */
} GjLookup;

typedef struct GjLookups
{
	bool are_wanted;
	bool is_for_cursor;
	ParamListInfo parameters; /* the values of $1 and so on, if the plan may depend on them */
	List *found;
} GjLookups;

/* The planner's hook starts each statement with only its parameters here. */
extern GjLookups gj_lookups;

/* Says under gpujoin.explain_choice why a lookup is not served, or with NULL that it is. */
extern void gj_explain_lookup(GjLookup *lookup, const char *obstacle);

/* If an item of FROM is a lookup, notes that, and puts JoinMatches on top of its paths. */
extern void gj_add_lookup_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);

#endif
