/*
 * records.h
 *		Private to this folder: writing records for the engine, and turning a bound into radii.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_RECORDS_H
#define GPUJOIN_NODES_SHARED_EXEC_RECORDS_H

#include "nodes/shared/exec/join_state.h"

/*
 * Classes the row in a side's part of the scan tuple, and writes its position into the next record
 * if it is usable. The first format that any inner row has becomes that of the join.
 */
extern GjRowClass gj_record_begin(GjJoinState *join_state, GjSide which);

/* Sends the record that gj_record_begin() began. radius is used only under GJ_ROW_RADIUS. */
extern void gj_record_commit(GjJoinState *join_state, GjSide which, int64 id, double radius);

/* A bound in the engine's units, or NaN if only the query's expression can tell what it means. */
extern double gj_bound_distance(const GjMatchOptions *options, double bound);

/* Widens a threshold in [least, greatest] by the tolerance, into sure and possible radii. */
extern GjRadii gj_threshold_radii(const GjDistanceExpr *distance_expr, GjTolerance tolerance,
								  double least, double greatest);

/* The radii of the usable outer row last examined. Without GJ_ROW_RADIUS all rows' are equal. */
extern GjRadii gj_row_radii(const GjJoinState *join_state, const GjOuterRow *row);

/* Makes the memory that a join's processes share ready for a build. */
extern void gj_build_init(GjSharedBuild *shared);

/* Creates the job, unless some process has done so since gj_build_init(). */
extern void gj_build_create_job(GjJoinState *join_state);

/* Evaluates the fixed bound. It can fail, so call it only once a row needs it. */
extern void gj_join_state_find_bound(GjJoinState *join_state);

#endif
