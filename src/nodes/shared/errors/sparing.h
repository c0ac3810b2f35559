/*
 * sparing.h
 *		The ways in which PostgreSQL's own plan may never get to some rows of a join's inputs.
 *
 * Each answer covers every plan that PostgreSQL could choose, since it has not chosen yet.
 */
#ifndef GPUJOIN_NODES_SHARED_ERRORS_SPARING_H
#define GPUJOIN_NODES_SHARED_ERRORS_SPARING_H

#include "nodes/shared/errors/risk.h"

/* The risk of what an input's own plan evaluates: filters, joins, and a subquery's columns. */
extern GjRisk gj_input_risk(PlannerInfo *root, const RelOptInfo *input);

/* Whether the joins of a query level may be left unfinished, as under a LIMIT or in a cursor. */
extern bool gj_may_stop_early(PlannerInfo *root);

/*
 * The index conditions by which rows of other, or of any relation if that is NULL, can be looked up
 * in input. Each is given as a list of its Vars. NIL if there is no such index.
 */
extern List *gj_index_lookups(PlannerInfo *root, const RelOptInfo *input, const RelOptInfo *other);

/*
 * Whether a join to a third relation, which is yet to be made, could have removed rows of an input
 * first. other is the second input of the join in hand. With skip_distances, a join on a distance
 * does not count.
 */
extern bool gj_awaits_filtering_join(PlannerInfo *root, RelOptInfo *input, const RelOptInfo *other,
									 bool skip_distances);

#endif
