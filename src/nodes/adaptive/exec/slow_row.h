/*
 * slow_row.h
 *		Taking an outer row away from a nested loop that has returned nothing for it yet.
 *
 * One row can take longer than the engine needs for the whole join. The loop, or the index scan
 * under it, tests a filter on each pair. A stand-in for that filter can count the pairs, and make
 * the loop move on. A polygon may find a million points in an index, so if the query reads the
 * whole join, such a row's results are held back until its end.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_SLOW_ROW_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_SLOW_ROW_H

#include "nodes/shared/exec/join_state.h"

typedef struct GjRowWatch GjRowWatch;

/* Asked now and then, with the row's seconds so far. It may read outer rows ahead. */
typedef bool (*GjGivesUp)(GjJoinState *join_state, double seconds);

/* Returns NULL unless the native plan has such a filter, and may do a row's work twice. */
extern GjRowWatch *gj_row_watch_create(GjJoinState *join_state, PlanState *native,
									   GjGivesUp gives_up);

/*
 * Watches the loop's next outer row, from so many pairs on. Returns the copy that the loop is to
 * get. A row that is given up goes to the front of the queue.
 */
extern TupleTableSlot *gj_row_watch_begin(GjRowWatch *watch, TupleTableSlot *row, int64 pairs);

/* Leaves the loop's next outer row alone. After for_good, no row may be watched again. */
extern void gj_row_watch_skip(GjRowWatch *watch, bool for_good);

/* The loop's next result or NULL, without any of a row that is given up. */
extern TupleTableSlot *gj_row_watch_next(GjRowWatch *watch);

/* Whether the loop may be run without the watch from now on. */
extern bool gj_row_watch_is_over(const GjRowWatch *watch);

/* Call when the loop is rescanned. */
extern void gj_row_watch_reset(GjRowWatch *watch);

#endif
