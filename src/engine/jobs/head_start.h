/*
 * head_start.h
 *		Matching the first rows of a self-join for pairs while the others are still being read.
 */
#ifndef GPUJOIN_ENGINE_JOBS_HEAD_START_H
#define GPUJOIN_ENGINE_JOBS_HEAD_START_H

#include "engine/join/input.h"

typedef struct GjHeadStart GjHeadStart;

/* One for a job whose first buffer of rows has come, or NULL if the job is of another kind. */
extern GjHeadStart *gj_head_start_open(GjRun *run, const GjSpec *spec);

/* Starts to match the input so far, if it is time. Calls must not overlap, nor follow the next. */
extern void gj_head_start_offer(GjHeadStart *head, const GjInput *input);

/*
 * Publishes all the pairs of the job's join, whose rows must be in the order in which they came.
 * Returns false, and does nothing, if head is NULL or has matched no rows.
 */
extern bool gj_head_start_finish(GjHeadStart *head, const GjJoin *join);

/* Stops any work. Does nothing for NULL. */
extern void gj_head_start_close(GjHeadStart *head);

#endif
