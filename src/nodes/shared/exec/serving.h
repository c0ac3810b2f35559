/*
 * serving.h
 *		A join node that finds the rows of a correlated subquery ahead of time.
 *
 * Such a node returns each outer row once, and no pairs. While that row is the last that
 * it has returned, the subquery's JoinMatches node can read the row's matches from it. A row may
 * also come without matches, and JoinMatches then runs PostgreSQL's own plan. See
 * ../../lookup/README.md.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SERVING_H
#define GPUJOIN_NODES_SHARED_EXEC_SERVING_H

#include "nodes/execnodes.h"

struct GjJoinState;

/* How a node goes through the matches of its present outer row. */
typedef struct GjServingMethods
{
	/* Goes back to the first match. Returns their number. */
	int64 (*rewind)(struct GjJoinState *join_state);

	/* Puts the next match in the scan tuple. There must be one. */
	void (*load_next)(struct GjJoinState *join_state);
} GjServingMethods;

typedef struct GjServing
{
	const GjServingMethods *methods; /* NULL unless the node serves */
	uint64 row_number;               /* changes with each outer row */
	bool has_matches;
	double
		*native_seconds; /* where to add the time of PostgreSQL's plan, or NULL if it is untimed */
	int *columns;        /* for each of the subquery's, the index in the scan tuple */

	/* The rest is for serving.c. */
	ExprContext *context; /* for the node's filter and result, which may run the subquery */
	struct GjServedArgument *arguments;
	int argument_count;
} GjServing;

/* Call after gj_join_state_begin(), in a node whose options say that it serves. */
extern void gj_serving_begin(struct GjJoinState *join_state, const GjServingMethods *methods);

/* Makes the outer row in the scan tuple the present one. Returns NULL if the filter rejects it. */
extern TupleTableSlot *gj_serve_row(struct GjJoinState *join_state, bool has_matches);

/* The same for a row that the engine could not hold, which EXPLAIN counts as PostgreSQL's. */
extern TupleTableSlot *gj_serve_stray_row(struct GjJoinState *join_state);

/* The node that last returned a row for the subquery that has this slot, or NULL. */
static inline struct GjJoinState *
gj_serving_node(const EState *estate, int service_param)
{
	/* A recheck has a copy of the parameters, but the node that they lead to is not its own. */
	return estate->es_epq_active != NULL ? NULL
										 : (struct GjJoinState *) DatumGetPointer(
											   estate->es_param_exec_vals[service_param].value);
}

/* Whether the node has matches for the values that the subquery's parameters have now. */
extern bool gj_serves_parameters(const struct GjJoinState *join_state);

#endif
