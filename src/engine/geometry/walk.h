/*
 * walk.h
 *		Walking the items of a tree whose boxes are near another box. Each device has its own way.
 *
 * gj_walk_range() begins a walk through the items from first to last. It keeps a pointer to the
 * other box.
 *
 * gj_walk_next() finds the next item whose box is within a limit, which may shrink from call to
 * call. Near items tend to come first. The only item of a walk is returned untested.
 *
 * gj_lanes_over() and gj_lanes_under() compare eight lanes with a value, and give a bit for each.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_WALK_H
#define GPUJOIN_ENGINE_GEOMETRY_WALK_H

#ifdef __CUDACC__
#include "engine/geometry/walk_on_gpu.h"
#else
#include "engine/geometry/walk_on_cpu.h"
#endif

GJ_INLINE void
gj_walk_begin(GjWalk *walk, GjBoxTree tree, int axes, const GjBox *near)
{
	gj_walk_range(walk, tree, axes, near, 0, tree.items - 1);
}

#endif
