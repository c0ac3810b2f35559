/*
 * counters.h
 *		Counts by which the hooks tell, without a search, whether a plan has any of our nodes.
 */
#ifndef GPUJOIN_NODES_SHARED_COUNTERS_H
#define GPUJOIN_NODES_SHARED_COUNTERS_H

/* How many nodes this process has initialized for execution. */
extern uint64 gj_nodes_begun;

/* How many joins on a distance this process has put in plans. */
extern uint64 gj_distance_joins_planned;

/* How many joins this process has put in plans that it expects the engine to do. */
extern uint64 gj_paying_joins_planned;

/* How many notices gpujoin.explain_choice has given. */
extern uint64 gj_choices_explained;

#endif
