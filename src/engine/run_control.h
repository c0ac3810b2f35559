/*
 * run_control.h
 *		The other end of run.h: owning a run, and consuming its batches.
 */
#ifndef GPUJOIN_RUN_CONTROL_H
#define GPUJOIN_RUN_CONTROL_H

#include "engine/run.h"

typedef enum GjFetch
{
	GJ_FETCH_BATCH,
	GJ_FETCH_END,
	GJ_FETCH_FAILED,
	GJ_FETCH_LATER
} GjFetch;

/* Takes a batch in place of the consumers. Called by one thread at a time. */
typedef void (*GjBatchSink)(void *context, const void *rows, int64_t count);

/* NULL if out of memory. */
extern GjRun *gj_run_create(const GjSpec *spec);
extern void gj_run_destroy(GjRun *run);

/* Counts memory that the job holds, or with negative bytes no longer holds, against its limit. */
extern bool gj_run_charge(GjRun *run, int64_t bytes);

/* Brackets the time in which batches are produced. Ending frees what gj_run_alloc() gave. */
extern void gj_run_begin(GjRun *run);
extern void gj_run_end(GjRun *run);

/* Stops the run for good, unless every batch has been fetched. */
extern void gj_run_cancel(GjRun *run);

extern void gj_run_fail_on_id(GjRun *run, GjStatus status, GjSide side, int64_t id);

/* Withdraws a failure of the GPU that no consumer can have noticed. Returns whether it did. */
extern bool gj_run_recover(GjRun *run);

/* Sends batches to sink from now on, or to the consumers again if it is NULL. */
extern void gj_run_divert(GjRun *run, GjBatchSink sink, void *context);

/* Whether the run has failed for good, and how. */
extern bool gj_run_failed(GjRun *run, GjError *error);

/* Waits at most so long for a batch, which the caller gives back to the pool. */
extern GjFetch gj_run_fetch(GjRun *run, double seconds, GjBuffer **batch);

extern void gj_run_note_input(GjRun *run, GjSide side, int64_t rows);
extern void gj_run_note_plan(GjRun *run, const GjDeviceInfo *device, GjMethod method,
							 int indexed_dims, double estimated_pairs);
extern GjStats gj_run_stats(GjRun *run);

#endif
