/*
 * fused_states.h
 *		The aggregates that a hash join can compute, and their partial states in PostgreSQL.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_FUSED_STATES_H
#define GPUJOIN_NODES_HASH_EXEC_FUSED_STATES_H

#include "common/equality.h"

typedef struct GjAggregateKind
{
	Oid aggregate;
	GjAggregateFunction function; /* that the engine computes for it */
	bool needs_count;             /* its state also holds the number of values */

	/* Makes the partial state, which is never NULL, in the current memory context. */
	Datum (*state)(int128 value, int128 count);
} GjAggregateKind;

/* Looks up an aggregate function by OID. Returns NULL if the engine cannot compute it. */
extern const GjAggregateKind *gj_aggregate_kind(Oid aggregate);

#endif
