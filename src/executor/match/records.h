/*
 * records.h
 *		What the build and the blocks both do to a row, and how a bound becomes a reach.
 */
#ifndef GPUJOIN_RECORDS_H
#define GPUJOIN_RECORDS_H

#include "executor/match/matcher.h"

/*
 * Examines the row in a side's part of the scan tuple, and writes its position if it is usable. The
 * first shape that any inner row has becomes that of the join.
 */
extern GjRowClass gj_record_begin(GjMatcher *matcher, GjSide which);

/* Sends the usable row last begun. */
extern void gj_record_commit(GjMatcher *matcher, GjSide which, int64 id, double radius);

/* A bound in the engine's units, or NaN if only the query's expression can tell what it means. */
extern double gj_bound_distance(const GjMatchOptions *options, double bound);

/* For a threshold that lies between two such distances. */
extern GjReach gj_reach(const GjMeasure *measure, GjSlack slack, double least, double greatest);

/* Of the usable outer row last examined. Without GJ_ROW_RADIUS, all rows have the same. */
extern GjReach gj_row_reach(const GjMatcher *matcher, const GjOuterRow *row);

/* Creates the job, and makes matcher->shared ready for a build. */
extern void gj_matcher_open_job(GjMatcher *matcher);

/* Evaluates a fixed bound, which can fail, and so waits for a row that needs it. Sets spec.eps. */
extern void gj_matcher_find_bound(GjMatcher *matcher);

#endif
