/*
 * worker.h
 *		One thread of a probe: from candidates to results.
 *
 * A method says which build rows the rows of the worker's tile may meet. The worker filters them,
 * rechecks the doubts, and returns what is left, counts it, or offers it to the rows' heaps.
 */
#ifndef GPUJOIN_ENGINE_CPU_WORKER_H
#define GPUJOIN_ENGINE_CPU_WORKER_H

#include "engine/cpu/heap.h"
#include "engine/cpu/index.h"
#include "engine/runtime/parallel.h"

typedef struct GjWorker
{
	GjSieve sieve; /* first, so that settle() finds the worker */
	const GjCpuProbe *cpu_probe;
	GjOutput output;
	int64_t build_begin; /* the task's share of the build */
	int64_t build_end;
	int64_t slice; /* in a kNN task, which of slices equal parts of each group to search */
	int64_t slices;
	bool stopped;
	int64_t effort; /* spent since the last check of whether the run has stopped */
	int64_t candidates;
	int64_t rechecks;
	int64_t pairs;
	GjHeap *heaps;       /* in a kNN join, by row of the tile; freed with the worker */
	GjTileMask narrowed; /* the rows whose heaps have a new last entry */
	uint16_t every_row[GJ_MAX_TILE_ROWS]; /* 0, 1, 2... */
} GjWorker;

/* The workers of a probe, each made on first use. Starts with cpu_probe set and the rest zero. */
typedef struct GjCrew
{
	const GjCpuProbe *cpu_probe;
	GjWorker *workers[GJ_MAX_THREADS];
} GjCrew;

/* The worker of a thread. NULL if the run was stopped. */
extern GjWorker *gj_crew_worker(GjCrew *crew, int thread);

/* Publishes what the workers still hold, and frees them. */
extern void gj_crew_dismiss(GjCrew *crew);

/* A task is a tile of up to probes rows from first_probe on, against a range of build rows. */
extern void gj_worker_begin_task(GjWorker *worker, int64_t first_probe, int probes,
								 int64_t build_begin, int64_t build_end);
extern void gj_worker_end_task(GjWorker *worker);

/* Matches the picked rows with those of build rows begin to end that belong to the task. */
extern void gj_worker_match(GjWorker *worker, GjPicks picks, int64_t begin, int64_t end);

/* Decides the doubts so far. Unlike the sieve's settle(), it leaves the thresholds as they are. */
extern void gj_worker_recheck(GjWorker *worker);

/* Adds effort, in filtered axes. Now and then it updates stopped, and offers the output. */
extern void gj_worker_spend(GjWorker *worker, int64_t effort);

/* Picks probe rows begin to end, which must be in the tile. */
static inline GjPicks
gj_worker_pick_run(const GjWorker *worker, int64_t begin, int64_t end)
{
	return (GjPicks){worker->every_row + (begin - worker->sieve.tile.first), (int) (end - begin)};
}

/* Picks the rows of a probe cell that are in the tile. */
static inline GjPicks
gj_worker_pick_cell(const GjWorker *worker, int64_t cell)
{
	const uint32_t *starts = worker->cpu_probe->orders.probe->starts;
	const GjTile *tile = &worker->sieve.tile;

	return gj_worker_pick_run(worker, gj_most(starts[cell], tile->first),
							  gj_least(starts[cell + 1], tile->first + tile->count));
}

#endif
