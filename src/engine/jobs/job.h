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

/* Each returns NULL on failure, and is otherwise matched by gj_job_leave(). */
extern GjJob *gj_job_create(const GjSpec *spec, GjOwner owner, uint64_t *token);
extern GjJob *gj_job_attach(uint64_t token);

/* Once the leader has left, nobody can attach. */
extern void gj_job_leave(GjJob *job, bool leader);

/* Counts the jobs that have a leader into an empty report, and lists those that it asks for. */
extern void gj_job_list(int64_t below, GjActivityReport *report);

/* The longest gj_run_quiet_seconds() of the jobs that have a leader. */
extern double gj_job_quiet_seconds(void);

extern GjRun *gj_job_run(GjJob *job);
extern GjSlabs *gj_job_slabs(GjJob *job);

/* The start may change eps, so until then only a copy may be read whole. */
extern const GjSpec *gj_job_spec(const GjJob *job);
extern GjSpec gj_job_copy_spec(GjJob *job);

/* Counts one more buffer of rows against the job's limit, or fails the job. */
extern bool gj_job_charge_buffer(GjJob *job);

/* Counts a backend's own memory until the job ends. If it is needed, a refusal fails the job. */
extern bool gj_job_charge_client(GjJob *job, int64_t bytes, bool needed);

/* Takes over a buffer of rows and returns NULL, or returns a sentence that says why not. */
extern const char *gj_job_put(GjJob *job, GjBuffer *buffer, GjRowsHeader rows);

/* Does ahead of time what the GPU will need, if it may be used, of a buffer that was put. */
extern void gj_job_prepare_upload(GjJob *job, GjBuffer *buffer);

/* The index-th buffer that was put, or NULL. */
extern GjBuffer *gj_job_reopen(GjJob *job, int64_t index, GjRowsHeader *rows);

/* Returns false if the job had started before. eps, unless it is NULL, replaces the spec's. */
extern bool gj_job_start(GjJob *job, const double *eps);
extern bool gj_job_started(GjJob *job);

/* NULL unless the job is streamed and has started. */
extern GjStream *gj_job_stream(GjJob *job);

#endif
