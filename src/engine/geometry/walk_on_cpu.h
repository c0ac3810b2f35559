/*
 * walk_on_cpu.h
 *		walk.h with SIMD, and a stack that keeps the gaps of the boxes still to be visited.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_WALK_ON_CPU_H
#define GPUJOIN_ENGINE_GEOMETRY_WALK_ON_CPU_H

#include "engine/geometry/tree.h"

typedef float GjQuad __attribute__((vector_size(16)));
typedef int32_t GjQuadMask __attribute__((vector_size(16)));

GJ_INLINE const GjQuad *
gj_quads(const float *lanes)
{
	return (const GjQuad *) lanes;
}

/* A bit for each lane of which a comparison holds. */
static inline unsigned
gj_lane_bits(GjQuadMask first, GjQuadMask second)
{
#ifdef __SSE__
	return __builtin_ia32_movmskps((GjQuad) first) | __builtin_ia32_movmskps((GjQuad) second) << 4;
#else
	GjQuadMask bits = (first & (GjQuadMask){1, 2, 4, 8}) | (second & (GjQuadMask){16, 32, 64, 128});

	return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

GJ_INLINE unsigned
gj_lanes_over(const float *lanes, float value)
{
	return gj_lane_bits(gj_quads(lanes)[0] > value, gj_quads(lanes)[1] > value);
}

GJ_INLINE unsigned
gj_lanes_under(const float *lanes, float value)
{
	return gj_lane_bits(gj_quads(lanes)[0] < value, gj_quads(lanes)[1] < value);
}

typedef struct GjWalkStep
{
	float gap;
	uint32_t index;
	int level; /* 0 for an item */
} GjWalkStep;

typedef struct GjWalk
{
	const GjBox *near;
	int axes;
	int depth;
	uint32_t first;
	uint32_t last;
	const GjLanes *levels[GJ_BOX_LEVELS + 1];
	GjWalkStep stack[GJ_BOX_LEVELS * (GJ_BOX_LANES - 1) + 1];
} GjWalk;

GJ_INLINE void
gj_walk_range(GjWalk *walk, GjBoxTree tree, int axes, const GjBox *near, uint32_t first,
			  uint32_t last)
{
	int level = first == last ? 0 : gj_highest_bit(first ^ last) / GJ_LANE_BITS + 1;

	walk->near = near;
	walk->axes = axes;
	walk->first = first;
	walk->last = last;
	walk->depth = 1;
	walk->stack[0] = (GjWalkStep){0, (uint32_t) ((uint64_t) first >> GJ_LANE_BITS * level), level};
	for (int above = level > 0 ? gj_box_tree_height(tree.items) : 0; above > 0; above--)
	{
		walk->levels[above] = tree.nodes;
		tree.nodes += (size_t) gj_level_nodes(tree.items, above) * axes;
	}
}

GJ_INLINE GjQuad
gj_quad_gaps(const GjLanes *lanes, int half, float low, float high)
{
	GjQuad before = gj_quads(lanes->low)[half] - high;
	GjQuad after = low - gj_quads(lanes->high)[half];
	GjQuad gap =
		(GjQuad) (((GjQuadMask) before & (before > 0)) | ((GjQuadMask) after & (after > 0)));

	return gap * gap;
}

/* The gj_box_gap() of each of a node's boxes from another. */
GJ_INLINE void
gj_node_gaps(const GjLanes *node, int axes, const GjBox *box, GjQuad *gaps)
{
	for (int half = 0; half < 2; half++)
	{
		gaps[half] = gj_quad_gaps(&node[0], half, box->low[0], box->high[0]) +
					 gj_quad_gaps(&node[1], half, box->low[1], box->high[1]);
		if (axes == 3)
			gaps[half] += gj_quad_gaps(&node[2], half, box->low[2], box->high[2]);
	}
}

/* Stacks the children of a node that are within the limit, with the nearest on top. */
GJ_INLINE void
gj_walk_open(GjWalk *walk, GjWalkStep step, float limit)
{
	const GjLanes *node = walk->levels[step.level] + (size_t) step.index * walk->axes;
	int shift = GJ_LANE_BITS * (step.level - 1);
	int floor = walk->depth;
	GjQuad gaps[2];
	unsigned lanes;

	gj_node_gaps(node, walk->axes, walk->near, gaps);
	lanes = gj_lane_bits(gaps[0] <= limit, gaps[1] <= limit) &
			gj_lanes_between(step.index, walk->first >> shift, walk->last >> shift);
	for (; lanes != 0; lanes &= lanes - 1)
	{
		int lane = __builtin_ctz(lanes);
		float gap = gaps[lane / 4][lane % 4];
		int slot = walk->depth++;

		for (; slot > floor && walk->stack[slot - 1].gap < gap; slot--)
			walk->stack[slot] = walk->stack[slot - 1];
		walk->stack[slot] = (GjWalkStep){gap, step.index * GJ_BOX_LANES + lane, step.level - 1};
	}
}

GJ_INLINE bool
gj_walk_next(GjWalk *walk, float limit, uint32_t *item)
{
	while (walk->depth > 0)
	{
		GjWalkStep step = walk->stack[--walk->depth];

		if (step.gap > limit)
			continue;
		*item = step.index;
		if (step.level == 0)
			return true;
		gj_walk_open(walk, step, limit);
	}
	return false;
}

#endif
