/*
 * records.h
 *		What the build and the blocks both do to a row, and how a bound becomes a reach.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_RECORDS_H
#define GPUJOIN_NODES_SHARED_EXEC_RECORDS_H

#include "nodes/shared/exec/join_state.h"

/*
 * Examines the row in a side's part of the scan tuple, and writes its position if it is usable. The
 * first shape that any inner row has becomes that of the join.
 */
extern GjRowClass gj_record_begin(GjJoinState *join_state, GjSide which);

/* Sends the usable row last begun. */
extern void gj_record_commit(GjJoinState *join_state, GjSide which, int64 id, double radius);

/* A bound in the engine's units, or NaN if only the query's expression can tell what it means. */
extern double gj_bound_distance(const GjMatchOptions *options, double bound);

/* For a threshold that lies between two such distances. */
extern GjRadii gj_threshold_radii(const GjDistanceExpr *distance_expr, GjTolerance tolerance,
								  double least, double greatest);

/* Of the usable outer row last examined. Without GJ_ROW_RADIUS, all rows have the same. */
extern GjRadii gj_row_radii(const GjJoinState *join_state, const GjOuterRow *row);

/* Creates the job, and makes join_state->shared ready for a build. */
extern void gj_join_state_open_job(GjJoinState *join_state);

/* Evaluates a fixed bound, which can fail, and so waits for a row that needs it. Sets spec.eps. */
extern void gj_join_state_find_bound(GjJoinState *join_state);

#endif
