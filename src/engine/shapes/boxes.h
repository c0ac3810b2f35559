/*
 * boxes.h
 *		Bounding boxes in float32, trees of them, and walking the boxes that are near another.
 *
 * A tree covers items that are already in a good order. A node has the boxes of eight consecutive
 * items or nodes, so the tree needs no pointers. Its levels lie in one array, the root first. A
 * tree of one item may have no node at all.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_BOXES_H
#define GPUJOIN_ENGINE_SHAPES_BOXES_H

#include <float.h>
#include <math.h>

#include "common/metric.h"

#define GJ_BOX_LANES 8
#define GJ_LANE_BITS 3
#define GJ_BOX_LEVELS 11 /* enough for 2^32 items */

/* Coordinates are clamped to this, which can only shrink the gap between two boxes. */
#define GJ_BOX_LIMIT 1e37

/* Where boxes are: 2 axes on the plane, or 3 around the unit sphere. */
typedef struct GjBoxSpace
{
	int axes;
	double origin[3]; /* is subtracted first, so that float32 stays sharp far from zero */
} GjBoxSpace;

/* An unused axis is 0. */
typedef struct GjBox
{
	float low[3];
	float high[3];
} GjBox;

typedef float GjQuad __attribute__((vector_size(16)));
typedef int32_t GjQuadMask __attribute__((vector_size(16)));

/* One axis of a node. */
typedef struct GjLanes
{
	GjQuad low[2];
	GjQuad high[2];
} GjLanes;

typedef struct GjBoxTree
{
	GjLanes *nodes;
	uint32_t items;
} GjBoxTree;

/* How many GjLanes a tree of so many items takes. */
extern size_t gj_box_tree_lanes(uint32_t items, int axes);

/* To build a tree, set the box of each item, from any thread, and then finish it. */
extern void gj_box_tree_set(GjBoxTree tree, int axes, uint32_t item, const GjBox *box);
extern void gj_box_tree_finish(GjBoxTree tree, int axes);

/* The box of some corners. On the sphere it also holds every arc and area between them. */
extern GjBox gj_box_of_corners(const GjBoxSpace *space, const double *corners, uint32_t count);

/* Rounds a coordinate to float32, downward for a direction of -1 and upward for 1. */
static inline float
gj_round_outward(double value, double direction)
{
	value = value > -GJ_BOX_LIMIT ? value : -GJ_BOX_LIMIT;
	value = value < GJ_BOX_LIMIT ? value : GJ_BOX_LIMIT;
	return (float) (value + direction * (fabs(value) * 0x1p-23 + FLT_MIN));
}

static inline GjBox
gj_box_of_corner(const GjBoxSpace *space, const double *corner)
{
	double x = corner[0] - space->origin[0];
	double y = corner[1] - space->origin[1];

	if (space->axes == 3)
		return gj_box_of_corners(space, corner, 1);
	return (GjBox){{gj_round_outward(x, -1), gj_round_outward(y, -1)},
				   {gj_round_outward(x, 1), gj_round_outward(y, 1)}};
}

static inline void
gj_box_widen(GjBox *box, const GjBox *other)
{
	for (int axis = 0; axis < 3; axis++)
	{
		box->low[axis] = other->low[axis] < box->low[axis] ? other->low[axis] : box->low[axis];
		box->high[axis] = other->high[axis] > box->high[axis] ? other->high[axis] : box->high[axis];
	}
}

/* The square of the distance between two boxes. Compare it with a gj_gap_limit(). */
static inline float
gj_box_gap(const GjBox *a, const GjBox *b)
{
	float sum = 0;

	for (int axis = 0; axis < 3; axis++)
	{
		float before = b->low[axis] - a->high[axis];
		float after = a->low[axis] - b->high[axis];
		float gap = before > after ? before : after;

		sum += gap > 0 ? gap * gap : 0;
	}
	return sum;
}

/* Boxes whose gap is above this hold nothing within a distance, whatever float32 has rounded. */
static inline float
gj_gap_limit(double distance)
{
	double limit = distance * distance * (1 + 0x1p-20) + FLT_MIN;

	return limit < FLT_MAX ? (float) limit : INFINITY;
}

/* The level of a tree's root. The nodes of level 1 have the boxes of the items. */
static inline int
gj_box_tree_height(uint32_t items)
{
	return (31 - __builtin_clz((items - 1) | 1)) / GJ_LANE_BITS + 1;
}

static inline uint32_t
gj_level_nodes(uint32_t items, int level)
{
	return (uint32_t) ((uint64_t) (items - 1) >> GJ_LANE_BITS * level) + 1;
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

/* The lanes of a node whose children are numbered from first to last, in their level. */
static inline unsigned
gj_lanes_between(uint32_t node, uint32_t first, uint32_t last)
{
	unsigned lanes = 0xff;

	if (first >> GJ_LANE_BITS == node)
		lanes &= lanes << first % GJ_BOX_LANES;
	if (last >> GJ_LANE_BITS == node)
		lanes &= (2u << last % GJ_BOX_LANES) - 1;
	return lanes;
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

/* Begins a walk through the items from first to last. near must outlast it. */
GJ_INLINE void
gj_walk_range(GjWalk *walk, GjBoxTree tree, int axes, const GjBox *near, uint32_t first,
			  uint32_t last)
{
	int level = first == last ? 0 : (31 - __builtin_clz(first ^ last)) / GJ_LANE_BITS + 1;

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

GJ_INLINE void
gj_walk_begin(GjWalk *walk, GjBoxTree tree, int axes, const GjBox *near)
{
	gj_walk_range(walk, tree, axes, near, 0, tree.items - 1);
}

GJ_INLINE GjQuad
gj_quad_gaps(const GjLanes *lanes, int half, float low, float high)
{
	GjQuad before = lanes->low[half] - high;
	GjQuad after = low - lanes->high[half];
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

/*
 * Finds the next item whose box is within a limit, which may shrink from call to call. Near items
 * tend to come first. The only item of a walk is returned untested.
 */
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
