/*
 * forest.c
 *		Making a union-find forest.
 */
#include "engine/join/forest.h"

#include "engine/runtime/parallel.h"

#define VERTICES_PER_PIECE (1 << 18)

static void
plant(void *context, int thread, int64_t begin, int64_t end)
{
	GjParent *forest = context;

	(void) thread;
	for (int64_t vertex = begin; vertex < end; vertex++)
		atomic_init(&forest[vertex], (uint32_t) vertex);
}

GjParent *
gj_forest_create(GjRun *run, int threads, int64_t vertices)
{
	GjParent *forest = gj_run_alloc(run, vertices * sizeof(GjParent));

	if (forest == NULL ||
		!gj_parallel_for(run, threads, vertices, VERTICES_PER_PIECE, plant, (void *) forest))
		return NULL;
	return forest;
}
