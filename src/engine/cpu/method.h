/*
 * method.h
 *		How the CPU runs each method. plan/README.md lists the steps to add one.
 */
#ifndef GPUJOIN_ENGINE_CPU_METHOD_H
#define GPUJOIN_ENGINE_CPU_METHOD_H

#include "engine/cpu/worker.h"

typedef struct GjCpuMethod
{
	/*
	 * Optional: indexes the build rows, which are sorted by group and by the cells of the plan's
	 * grid, if it has one, and have no images yet. Returns false if the run has stopped.
	 */
	bool (*build)(GjRun *run, GjCpuIndex *index);

	/* Calls gj_worker_match() for all build rows that may be within eps of the worker's tile. */
	void (*probe)(GjWorker *worker);

	/* Searches the build rows of one group for the nearest of the picked probe rows. */
	void (*probe_nearest)(GjWorker *worker, GjPicks picks, GjNode group);
	bool packets;    /* probe_nearest is the search of search.h */
	bool exhaustive; /* probe_nearest reads every row, and keeps to GjWorker.slice */
} GjCpuMethod;

extern const GjCpuMethod *gj_cpu_method(GjMethod method);

extern void gj_grid_probe(GjWorker *worker);
extern void gj_grid_nearest(GjWorker *worker, GjPicks picks, GjNode group);

extern bool gj_directory_build(GjRun *run, GjCpuIndex *index);
extern void gj_directory_probe(GjWorker *worker);
extern void gj_directory_nearest(GjWorker *worker, GjPicks picks, GjNode group);

extern void gj_scan_nearest(GjWorker *worker, GjPicks picks, GjNode group);

#endif
