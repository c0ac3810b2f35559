/*
 * index.h
 *		What the CPU matcher keeps of a build, and the state of one probe.
 */
#ifndef GPUJOIN_ENGINE_CPU_INDEX_H
#define GPUJOIN_ENGINE_CPU_INDEX_H

#include "engine/cpu/cpu.h"
#include "engine/cpu/kernel.h"
#include "engine/cpu/tree.h"
#include "engine/join/forest.h"

struct GjCpuIndex
{
	GjFrame frame;
	GjOrder *order;
	GjTree tree;     /* if the frame has box axes */
	GjPanels panels; /* without slots if the images are too large to keep */
	int64_t *keys;   /* by build row, for a search in packets that joins two sides; else NULL */
	int64_t portion_rows; /* how many build rows get their images at a time */
};

/* What the threads of a probe share. */
typedef struct GjCpuProbe
{
	GjRun *run;
	const GjCpuIndex *index;
	const struct GjCpuMethod *method;
	const struct GjStencil *stencil; /* of the plan's grid; NULL in a kNN join */
	GjFrame frame;
	GjKernels kernels;
	GjOrders orders;
	GjPanels panels;
	_Atomic uint32_t *counts; /* by probe row, for GJ_JOB_COUNTS or a counted join */
	GjParent *forest;         /* for GJ_JOB_LINKS */
} GjCpuProbe;

/* Match all the probe rows: for pairs, counts or links within eps, and for the k nearest. */
extern void gj_epsilon_probe(GjCpuProbe *cpu_probe);
extern void gj_nearest_probe(GjCpuProbe *cpu_probe);

/* Filtering this many axes takes about as long as starting a few threads. */
#define GJ_AXES_PER_THREAD 4e6

/* The threads that are worth starting to filter every probe row against builds build rows. */
static inline int
gj_useful_threads(const GjCpuProbe *cpu_probe, int64_t builds)
{
	double pairs = (double) (cpu_probe->orders.probe->count + 16) * (double) builds;

	return (int) fmin(cpu_probe->frame.join->threads,
					  1 + pairs * cpu_probe->frame.axes / GJ_AXES_PER_THREAD);
}

#endif
