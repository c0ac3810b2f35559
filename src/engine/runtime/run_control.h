/*
 * run_control.h
 *		What a run's owner does: making it and its branches, and fetching its batches.
 *
 * A job has one run, which may have branches. They all share its memory limit and statistics. A
 * branch stops when its parent does, and a branch's failure is the whole job's.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_RUN_CONTROL_H
#define GPUJOIN_ENGINE_RUNTIME_RUN_CONTROL_H

#include "engine/runtime/run.h"

typedef enum GjBranch
{
	GJ_BRANCH_PROBE,   /* has its own queue; other kinds publish to their parent's */
	GJ_BRANCH_STEP,    /* only holds memory of its own */
	GJ_BRANCH_ATTEMPT, /* keeps a failure of the GPU to itself until gj_run_settle() */
	GJ_BRANCH_HELPER   /* works beside its parent, and reports no phase or filter */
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

/* Make a job's run, or a branch. NULL if out of memory, which for a branch fails the parent. */
extern GjRun *gj_run_create(const GjSpec *spec, int32_t pid);
extern GjRun *gj_run_branch(GjRun *parent, GjBranch kind);

/* A run that never waits for memory: for a cache, or a small task such as the GPU's self-check. */
extern GjRun *gj_run_create_exempt(const GjSpec *spec);

/* A branch whose batches go to sink and not to a queue. sink may publish to the parent. */
extern GjRun *gj_run_collect(GjRun *parent, size_t row_bytes, GjBatchSink sink, void *context);

/* Frees a run and what gj_run_alloc() gave it. Its branches must be destroyed first. */
extern void gj_run_destroy(GjRun *run);

/* Adds bytes, perhaps negative, to what the job holds. Beyond the job's limit, fails the run. */
extern bool gj_run_charge(GjRun *run, int64_t bytes);

/* Whether the job's own memory limit has room for bytes more. */
extern bool gj_run_has_room(const GjRun *run, int64_t bytes);

/* The most bytes that the job could hold: the lower of its own limit and the ledger's. */
extern int64_t gj_run_memory_limit(const GjRun *run);

/* The job's account in the ledger. */
extern struct GjAccount *gj_run_account(GjRun *run);

/* Sets the factor, at first 1, by which the run's later progress counts in its parent's. */
extern void gj_run_weigh(GjRun *run, double weight);

/*
 * Keeps the batches of a result of about expected_rows small enough that several consumers finish
 * together. Each batch is a multiple of rows_together, such as the k neighbours of a row.
 */
extern void gj_run_deal_evenly(GjRun *run, int64_t expected_rows, int64_t rows_together);

/* Stops timing the current phase, until the next gj_run_phase(). */
extern void gj_run_pause(GjRun *run);

/* Tells the run's consumers that no more batches will come. */
extern void gj_run_end(GjRun *run);

/* Stops a run and its branches, unless it has ended and every batch has been fetched. */
extern void gj_run_cancel(GjRun *run);

extern void gj_run_fail_on_id(GjRun *run, GjStatus status, GjSide side, int64_t id);

/*
 * Ends a GJ_BRANCH_ATTEMPT. Returns true if the GPU failed before any batch left it, so that the
 * work can be done again on the CPU. Any other failure of the GPU becomes the job's.
 */
extern bool gj_run_settle(GjRun *attempt);

/* Sets GjStats.fallback, for a job that could not even try the GPU. */
extern void gj_run_note_fallback(GjRun *run, const char *reason);

/* Returns true to the first caller after the job has moved to the CPU. */
extern bool gj_run_announce_fallback(GjRun *run);

/* Whether an attempt ran out of device memory before any batch left. If so, resets its counts. */
extern bool gj_run_outgrew(GjRun *attempt);

/* Whether the run has stopped. If so, *error says why. */
extern bool gj_run_failed(GjRun *run, GjError *error);

/* Waits up to seconds for a batch, which the caller later passes to gj_ledger_give_back(). */
extern GjFetch gj_run_fetch(GjRun *run, double seconds, GjBuffer **batch);

/* These add to GjStats.rows, early_rows, cpu_rows and cpu_pairs. */
extern void gj_run_count_input(GjRun *run, GjSide side, int64_t rows);
extern void gj_run_count_early_rows(GjRun *run, int64_t rows);
extern void gj_run_count_cpu_rows(GjRun *run, int64_t rows);
extern void gj_run_count_cpu_pairs(GjRun *run, int64_t pairs);

extern void gj_run_note_plan(GjRun *run, const GjDeviceInfo *device, GjMethod method,
							 int indexed_dims, double estimated_pairs);

/* Raises GjStats.devices, and GjStats.partitions if there are several. */
extern void gj_run_note_layout(GjRun *run, int devices, int64_t partitions);

extern GjStats gj_run_stats(GjRun *run);

/* How long a client has waited for the job while it showed no work and had no reason to wait. */
extern double gj_run_quiet_seconds(GjRun *run);

/* Fills in a job's row of gpujoin_activity from its top run, but for number, owner and kind. */
extern void gj_run_describe(GjRun *run, const GjSpec *spec, GjActivity *activity);

#endif
