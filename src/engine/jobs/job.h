/*
 * job.h
 *		A job: the connections that share it, its input, and the thread that executes it.
 *
 * All calls are thread safe. A job stays in memory until its last connection has left.
 */
#ifndef GPUJOIN_ENGINE_JOBS_JOB_H
#define GPUJOIN_ENGINE_JOBS_JOB_H

#include "engine/jobs/slabs.h"
#include "engine/jobs/stream.h"
#include "engine/runtime/run_control.h"

typedef struct GjJob GjJob;

/* Make a job, or find one by its token. NULL on failure; otherwise call gj_job_leave() later. */
extern GjJob *gj_job_create(const GjSpec *spec, GjOwner owner, uint64_t *token);
extern GjJob *gj_job_attach(uint64_t token);

/*
 * Notes that a connection has closed, and returns whether that ends the job, so that none can
 * attach any more. A job ends with its leader or, if its owner is_shared, with its last connection.
 */
extern bool gj_job_depart(GjJob *job, bool leader);

/* Drops a reference, and frees the job with the last. A connection must have departed first. */
extern void gj_job_leave(GjJob *job);

/*
 * Counts the jobs that have not ended into an empty report, and lists those numbered under below.
 */
extern void gj_job_list(int64_t below, GjActivityReport *report);

/* The longest gj_run_quiet_seconds() of the jobs that have not ended. */
extern double gj_job_quiet_seconds(void);

extern GjRun *gj_job_run(GjJob *job);
extern GjSlabs *gj_job_slabs(GjJob *job);

/* gj_job_start() may change the spec's eps, so until then read eps only from a copy. */
extern const GjSpec *gj_job_spec(const GjJob *job);
extern GjSpec gj_job_copy_spec(GjJob *job);

/* Counts one more buffer of rows against the job's limit, or fails the job. */
extern bool gj_job_charge_buffer(GjJob *job);

/* Charges a backend's own memory until the job ends. If needed, it may wait, or fail the job. */
extern bool gj_job_charge_client(GjJob *job, int64_t bytes, bool needed);

/*
 * For the leader alone: adds bytes of its own memory to what the job holds, within both limits. It
 * may wait, or fail the job. Returns false if negative bytes would give back more than it has.
 */
extern bool gj_job_hold(GjJob *job, int64_t bytes);

/* Gives the job a buffer of rows and returns NULL, or returns why it is refused. */
extern const char *gj_job_put(GjJob *job, GjBuffer *buffer, GjRowsHeader rows);

/* With a buffer just put, does what may save time later: from opening the GPU to matching. */
extern void gj_job_work_ahead(GjJob *job, GjBuffer *buffer, GjRowsHeader rows);

/* The index-th buffer that was put, or NULL. */
extern GjBuffer *gj_job_reopen(GjJob *job, int64_t index, GjRowsHeader *rows);

/* gj_sort_ids() of the rows put so far. Returns false if the job has started, or is streamed. */
extern bool gj_job_sort_ids(GjJob *job, const GjIdSort *request, GjIdTable *table);

/* Starts the job, or returns false if it has started. eps, unless NULL, replaces the spec's. */
extern bool gj_job_start(GjJob *job, const double *eps);
extern bool gj_job_started(GjJob *job);

/* NULL unless the job is streamed and has started. */
extern GjStream *gj_job_stream(GjJob *job);

#endif
