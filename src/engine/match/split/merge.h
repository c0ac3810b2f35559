/*
 * merge.h
 *		Counts and neighbours of probe rows, put together from those within each partition.
 */
#ifndef GPUJOIN_ENGINE_MATCH_SPLIT_MERGE_H
#define GPUJOIN_ENGINE_MATCH_SPLIT_MERGE_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

typedef struct GjMerge GjMerge;

/* The bytes that a merge holds for each probe row. */
extern int64_t gj_merge_row_bytes(const GjJoin *join);

/* Starts a merge for the join's probe rows, whose ids are distinct. NULL if the run has stopped. */
extern GjMerge *gj_merge_open(GjRun *run, const GjJoin *join);

/* A GjBatchSink for partitions' results. A count must include the row itself, if within eps. */
extern void gj_merge_take(void *merge, const void *rows, int64_t count);

/* Publishes the results, unless the run has stopped, and frees the merge. */
extern void gj_merge_close(GjMerge *merge);

#endif
