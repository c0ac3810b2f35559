/*
 * run_control.h
 *		The other end of run.h: owning a run, and consuming its batches.
 *
 * A job has one run, which may have branches. They all share its memory limit and statistics. A
 * branch stops when its parent does, and a branch's failure is the whole job's.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_RUN_CONTROL_H
#define GPUJOIN_ENGINE_RUNTIME_RUN_CONTROL_H

#include "engine/runtime/run.h"

typedef enum GjBranch
{
	GJ_BRANCH_PROBE,   /* has consumers of its own; the others publish to their parent's */
	GJ_BRANCH_STEP,    /* only holds memory of its own */
	GJ_BRANCH_ATTEMPT, /* keeps a failure of the GPU to itself until gj_run_settle() */
	GJ_BRANCH_HELPER   /* works beside its parent, which the phases and the filter's name are of */
} GjBranch;

typedef enum GjFetch
{
	GJ_FETCH_BATCH,
	GJ_FETCH_END,
	GJ_FETCH_FAILED,
	GJ_FETCH_LATER
} GjFetch;

/* Takes a batch in place of the consumers. Called by one thread at a time. */
typedef void (*GjBatchSink)(void *context, const void *rows, int64_t count);

/* NULL if out of memory, which for a branch fails the parent. */
extern GjRun *gj_run_create(const GjSpec *spec, int32_t pid);
extern GjRun *gj_run_branch(GjRun *parent, GjBranch kind);

/* For a small task of the engine's own, which jobs wait for, and so must not wait for their memory.
 */
extern GjRun *gj_run_create_exempt(const GjSpec *spec);

/* A branch whose batches, of rows of this size, go to sink. That may publish to the parent. */
extern GjRun *gj_run_collect(GjRun *parent, size_t row_bytes, GjBatchSink sink, void *context);

/* Branches go first. Frees what gj_run_alloc() gave. */
extern void gj_run_destroy(GjRun *run);

/* Counts memory that the job holds, or with negative bytes no longer holds, against its limit. */
extern bool gj_run_charge(GjRun *run, int64_t bytes);

/* Whether that limit has room for so many more bytes now. */
extern bool gj_run_has_room(const GjRun *run, int64_t bytes);

/* The most that the job could hold: that limit, or the server's. */
extern int64_t gj_run_memory_limit(const GjRun *run);

/* The job's standing with the server's limit. */
extern struct GjAccount *gj_run_account(GjRun *run);

/* Sets what the run's matching counts for in its parent's from now on. It begins as 1. */
extern void gj_run_weigh(GjRun *run, double weight);

/*
 * Keeps the batches of a run with several consumers small enough that they finish together, and to
 * a multiple of the rows that belong together. The result should have so many rows.
 */
extern void gj_run_deal_evenly(GjRun *run, int64_t expected_rows, int64_t rows_together);

/* Stops the clock until the next gj_run_phase(). */
extern void gj_run_pause(GjRun *run);

/* No more batches will come. */
extern void gj_run_end(GjRun *run);

/* Stops a run and its branches, unless it has ended and every batch has been fetched. */
extern void gj_run_cancel(GjRun *run);

extern void gj_run_fail_on_id(GjRun *run, GjStatus status, GjSide side, int64_t id);

/*
 * Ends an attempt's privilege. Returns true if the GPU failed before any batch left it, so that
 * the work can be done again elsewhere. A later failure becomes the job's.
 */
extern bool gj_run_settle(GjRun *attempt);

/* Sets GjStats.fallback, as that does, for a job that could not even try the GPU. */
extern void gj_run_note_fallback(GjRun *run, const char *reason);

/* True once, when the job has moved to the CPU. */
extern bool gj_run_announce_fallback(GjRun *run);

/* Whether an attempt ran out of device memory before any batch left it. */
extern bool gj_run_outgrew(GjRun *attempt);

/* Whether the run has stopped, and why. */
extern bool gj_run_failed(GjRun *run, GjError *error);

/* Waits at most so long for a batch, which the caller gives back to the pool. */
extern GjFetch gj_run_fetch(GjRun *run, double seconds, GjBuffer **batch);

/* These add to GjStats.rows and GjStats.cpu_rows. */
extern void gj_run_count_input(GjRun *run, GjSide side, int64_t rows);
extern void gj_run_count_cpu_rows(GjRun *run, int64_t rows);

extern void gj_run_note_plan(GjRun *run, const GjDeviceInfo *device, GjMethod method,
							 int indexed_dims, double estimated_pairs);

/* Raises GjStats.devices, and GjStats.partitions if there are several. */
extern void gj_run_note_layout(GjRun *run, int devices, int64_t partitions);

extern GjStats gj_run_stats(GjRun *run);

/* How long a client has waited for a job that has shown no sign of work, and has no reason to wait.
 */
extern double gj_run_quiet_seconds(GjRun *run);

/* Of a job's own run: fills in all but the number, the owner and the kind. */
extern void gj_run_describe(GjRun *run, const GjSpec *spec, GjActivity *activity);

#endif
