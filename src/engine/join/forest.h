/*
 * forest.h
 *		Union-find that any number of threads may use at once.
 *
 * A root is hooked under a smaller vertex by compare-and-swap, so the root of a set is its smallest
 * member. The only other stores give a vertex that is not a root a smaller member of its set as its
 * parent. Any value that a thread can read therefore leads to the root, and no order is needed.
 */
#ifndef GPUJOIN_ENGINE_JOIN_FOREST_H
#define GPUJOIN_ENGINE_JOIN_FOREST_H

#include <stdatomic.h>

#include "engine/runtime/run.h"

/* A forest is an array of these, by vertex. */
typedef _Atomic uint32_t GjParent;

/* A forest with each vertex in its own set, in the run's memory. NULL if the run has stopped. */
extern GjParent *gj_forest_create(GjRun *run, int threads, int64_t vertices);

/* The smallest member of a vertex's set. It halves the path to the root on its way. */
static inline uint32_t
gj_forest_root(GjParent *forest, uint32_t vertex)
{
	for (;;)
	{
		uint32_t parent = atomic_load_explicit(&forest[vertex], memory_order_relaxed);
		uint32_t above = atomic_load_explicit(&forest[parent], memory_order_relaxed);

		if (above == parent)
			return parent;
		atomic_store_explicit(&forest[vertex], above, memory_order_relaxed);
		vertex = above;
	}
}

/* Unites the sets of a and b. Returns false if they were one already. */
static inline bool
gj_forest_unite(GjParent *forest, uint32_t a, uint32_t b)
{
	while ((a = gj_forest_root(forest, a)) != (b = gj_forest_root(forest, b)))
	{
		uint32_t larger = a > b ? a : b;

		if (atomic_compare_exchange_strong(&forest[larger], &larger, a > b ? b : a))
			return true;
	}
	return false;
}

#endif
