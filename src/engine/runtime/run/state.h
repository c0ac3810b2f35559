/*
 * state.h
 *		What a run consists of. Only this folder looks inside.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_RUN_STATE_H
#define GPUJOIN_ENGINE_RUNTIME_RUN_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/run_control.h"

/* What all the runs of a job share. The lock guards every field of theirs that is not atomic. */
typedef struct GjFamily
{
	pthread_mutex_t lock;
	GjRun *runs; /* a list */
	int64_t batch_rows;
	int64_t memory_limit;
	int64_t memory;    /* bytes held against memory_limit; result batches do not count */
	GjAccount account; /* the ledger guards it */
	GjStats stats;
	bool fallback_announced;
	GjStage stage;
	atomic_bool looked_up; /* gj_run_stopped() was asked since the last gj_run_quiet_seconds() */
	double last_sign;      /* when the job last worked, or had a good reason to wait */
	double done;           /* see progress.c */
	double shown;          /* the largest fraction done that anybody has been told */
} GjFamily;

typedef struct GjQueue
{
	pthread_cond_t batch_ready;
	pthread_cond_t room_free;
	GjBuffer *first;
	GjBuffer *last;
	int length;
	bool ended;
	int waiting_producers;
	atomic_int waiting_consumers;
	int64_t pushed_rows;
	int64_t expected_rows; /* this and rows_together are from gj_run_deal_evenly(), or 0 */
	int64_t rows_together;
} GjQueue;

/* What takes a branch's batches in place of a queue. */
typedef struct GjCollector
{
	pthread_mutex_t lock; /* held while sink runs */
	GjBatchSink sink;
	void *context;
	int64_t batch_rows;
} GjCollector;

struct GjRun
{
	GjFamily *family;
	GjRun *parent;
	GjRun *next;            /* in the family */
	GjRun *owner;           /* of the queue and the clock in use: this run, or an ancestor */
	GjCollector *collector; /* this run's, an ancestor's, or NULL */
	bool holds_gpu_failure; /* a GJ_BRANCH_ATTEMPT that is not yet settled */
	bool helper;            /* a GJ_BRANCH_HELPER, or a branch of one */
	bool published;         /* a batch has left this run, or has been taken by its own collector */

	atomic_bool stopped;
	GjError error;
	struct GjAllocation *allocations;

	GjQueue queue;
	GjPhase phase; /* GJ_PHASE_COUNT while the clock is stopped */
	double phase_start;
	double weight;
	double done;
};

static inline void
gj_run_lock(const GjRun *run)
{
	pthread_mutex_lock(&run->family->lock);
}

static inline void
gj_run_unlock(const GjRun *run)
{
	pthread_mutex_unlock(&run->family->lock);
}

extern void gj_queue_destroy(GjQueue *queue);
extern void gj_run_free_all(GjRun *run);

/* gj_run_advance() with the lock held. */
extern void gj_progress_add(GjRun *run, double part);

#endif
