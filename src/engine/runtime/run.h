/*
 * run.h
 *		What a running join may ask of its job: memory, result buffers, and whether to go on.
 *
 * A run is one execution of a job, or a branch of that: see README.md. All calls are thread safe.
 * One that returns NULL has already stopped the run and recorded why, so the caller only unwinds.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_RUN_H
#define GPUJOIN_ENGINE_RUNTIME_RUN_H

#include <assert.h>
#include <pthread.h>

#include "engine/runtime/buffer.h"

typedef struct GjRun GjRun;

/* Whether the run was cancelled or failed. Long loops must ask often, or they look like a stall. */
extern bool gj_run_stopped(const GjRun *run);

/* Stops the run. The first failure is the one reported. */
extern void gj_run_fail(GjRun *run, GjStatus status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/*
 * Uninitialized memory, aligned to 64 bytes and charged to the job's limit. Whatever is not freed
 * earlier is freed with the run. It may wait for other jobs to free some.
 */
extern void *gj_run_alloc(GjRun *run, size_t bytes);
extern void gj_run_free(GjRun *run, void *memory);

/* The most rows that one batch may hold. */
extern int64_t gj_run_batch_rows(const GjRun *run);

/* The rows to aim for in the next batch: fewer than the most under gj_run_deal_evenly(). */
extern int64_t gj_run_next_batch_rows(const GjRun *run);

/* A buffer for results. Waits while the consumers are behind, which is how a join is suspended. */
extern GjBuffer *gj_run_acquire(GjRun *run);

/* Sends a buffer's rows out. Publish every acquired buffer, if need be empty, even after a stop. */
extern void gj_run_publish(GjRun *run, GjBuffer *buffer, int64_t rows);

/* Whether a consumer is waiting, so that a batch is worth publishing before it is full. */
extern bool gj_run_starved(const GjRun *run);

/* Ends the current phase and begins another. */
extern void gj_run_phase(GjRun *run, GjPhase phase);

/* Adds part, a fraction of the run's whole matching, to its progress. */
extern void gj_run_advance(GjRun *run, double part);

/* Add to GjStats.candidates, rechecks and pairs, and to GjStats.suspensions. */
extern void gj_run_count(GjRun *run, int64_t candidates, int64_t rechecks, int64_t pairs);
extern void gj_run_count_suspension(GjRun *run);

/* Adds to GjStats.sketched and shortlisted. */
extern void gj_run_count_sketched(GjRun *run, int64_t sketched, int64_t shortlisted);

/* Adds to GjStats.pairs and counted, for pairs that go out only as counts or aggregates. */
extern void gj_run_count_unreturned(GjRun *run, int64_t pairs);

/* Sets GjStats.filter, and raises GjStats.device_bytes. */
extern void gj_run_name_filter(GjRun *run, const char *name);
extern void gj_run_note_device_bytes(GjRun *run, int64_t bytes);

/* Monotonic seconds. */
extern double gj_now(void);

/* Waits for a condition, with its lock held. Returns false if the time ran out. */
extern bool gj_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);

#endif
