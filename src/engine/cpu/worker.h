/*
 * worker.h
 *		One thread of an epsilon join: from candidates to results.
 *
 * A method (grid.c, directory.c) says which build rows the rows of the worker's tile may meet. The
 * worker filters them, rechecks the doubts, and returns or counts what is left.
 */
#ifndef GPUJOIN_CPU_WORKER_H
#define GPUJOIN_CPU_WORKER_H

#include "engine/cpu/kernel.h"
#include "engine/cpu/output.h"

/* What the workers of a join share. */
typedef struct GjMatcher
{
	GjRun *run;
	GjFrame frame;
	GjKernels kernels;
	GjOrders orders;
	GjPanels panels;
	_Atomic uint32_t *counts; /* by probe row, for GJ_JOB_COUNTS */
} GjMatcher;

typedef struct GjWorker
{
	GjSieve sieve; /* first, so that settle() finds the worker */
	const GjMatcher *matcher;
	GjOutput output;
	int64_t build_begin; /* the task's share of the build */
	int64_t build_end;
	bool stopped;
	int64_t effort; /* since the last look at the run */
	int64_t candidates;
	int64_t rechecks;
	int64_t pairs;
	uint16_t every_row[GJ_MAX_TILE_ROWS]; /* 0, 1, 2... */
} GjWorker;

/* NULL if the run was stopped. */
extern GjWorker *gj_worker_create(const GjMatcher *matcher);

/* A task is the tile that starts at a probe row, against some of the rows in the panels. */
extern void gj_worker_begin_task(GjWorker *worker, int64_t first_probe, int64_t build_begin,
								 int64_t build_end);
extern void gj_worker_end_task(GjWorker *worker);

/* Matches the picked rows with those of build rows begin to end that belong to the task. */
extern void gj_worker_match(GjWorker *worker, GjPicks picks, int64_t begin, int64_t end);

/* Probe rows begin to end, which are in the tile. */
static inline GjPicks
gj_worker_pick_run(const GjWorker *worker, int64_t begin, int64_t end)
{
	return (GjPicks){worker->every_row + (begin - worker->sieve.tile.first), (int) (end - begin)};
}

#endif
