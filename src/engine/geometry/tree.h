/*
 * tree.h
 *		Trees of boxes, and going down and up in one without a stack.
 *
 * A tree covers items that are already in a good order. A node has the boxes of eight consecutive
 * items or nodes, so the tree needs no pointers. Its levels lie in one array, the root first. A
 * tree of one item has no node at all.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_TREE_H
#define GPUJOIN_ENGINE_GEOMETRY_TREE_H

#include "engine/geometry/boxes.h"

#define GJ_BOX_LANES 8
#define GJ_LANE_BITS 3
#define GJ_BOX_LEVELS 11 /* enough for 2^32 items */

/* One axis of a node. */
typedef struct __attribute__((aligned(16))) GjLanes
{
	float low[GJ_BOX_LANES];
	float high[GJ_BOX_LANES];
} GjLanes;

typedef struct GjBoxTree
{
	GjLanes *nodes;
	uint32_t items;
} GjBoxTree;

/* The level of a tree's root. The nodes of level 1 have the boxes of the items. */
GJ_INLINE int
gj_box_tree_height(uint32_t items)
{
	return gj_highest_bit((items - 1) | 1) / GJ_LANE_BITS + 1;
}

GJ_INLINE uint32_t
gj_level_nodes(uint32_t items, int level)
{
	return (uint32_t) ((uint64_t) (items - 1) >> GJ_LANE_BITS * level) + 1;
}

/* How many GjLanes come before a level of a tree that has nodes. */
GJ_INLINE size_t
gj_lanes_above(uint32_t items, int axes, int level)
{
	size_t nodes = 0;

	for (int above = gj_box_tree_height(items); above > level; above--)
		nodes += gj_level_nodes(items, above);
	return nodes * axes;
}

/* How many GjLanes a tree of so many items takes. */
GJ_SHARED size_t
gj_box_tree_lanes(uint32_t items, int axes)
{
	return items > 1 ? gj_lanes_above(items, axes, 0) : 0;
}

GJ_INLINE GjLanes *
gj_tree_level(GjBoxTree tree, int axes, int level)
{
	return tree.nodes + gj_lanes_above(tree.items, axes, level);
}

/* The lanes of a node whose children are numbered from first to last, in their level. */
GJ_INLINE unsigned
gj_lanes_between(uint32_t node, uint32_t first, uint32_t last)
{
	unsigned lanes = 0xff;

	if (first >> GJ_LANE_BITS == node)
		lanes &= lanes << first % GJ_BOX_LANES;
	if (last >> GJ_LANE_BITS == node)
		lanes &= (2u << last % GJ_BOX_LANES) - 1;
	return lanes;
}

/* Fills a node's lanes from a child's on, so that the unused ones repeat the last box. */
GJ_INLINE void
gj_set_lanes(GjLanes *level, int axes, uint32_t child, uint32_t children, const GjBox *box)
{
	GjLanes *node = level + (size_t) (child / GJ_BOX_LANES) * axes;
	uint32_t first = child % GJ_BOX_LANES;

	for (uint32_t lane = first; lane < (child + 1 < children ? first + 1 : GJ_BOX_LANES); lane++)
		for (int axis = 0; axis < 3 && axis < axes; axis++)
		{
			node[axis].low[lane] = box->low[axis];
			node[axis].high[lane] = box->high[axis];
		}
}

GJ_INLINE GjBox
gj_box_of_node(const GjLanes *node, int axes)
{
	GjBox box = {{0}, {0}};

	for (int axis = 0; axis < 3 && axis < axes; axis++)
	{
		const float *lows = node[axis].low;
		const float *highs = node[axis].high;

		box.low[axis] = lows[0];
		box.high[axis] = highs[0];
		for (int lane = 1; lane < GJ_BOX_LANES; lane++)
		{
			box.low[axis] = lows[lane] < box.low[axis] ? lows[lane] : box.low[axis];
			box.high[axis] = highs[lane] > box.high[axis] ? highs[lane] : box.high[axis];
		}
	}
	return box;
}

/* To build a tree, set the box of each item, from any thread, and then fill the upper levels. */
GJ_SHARED void
gj_box_tree_set(GjBoxTree tree, int axes, uint32_t item, const GjBox *box)
{
	if (tree.items > 1)
		gj_set_lanes(gj_tree_level(tree, axes, 1), axes, item, tree.items, box);
}

/* Puts the boxes of a level's nodes from first to before end into the level above. */
GJ_SHARED void
gj_box_tree_raise(GjBoxTree tree, int axes, int level, uint32_t first, uint32_t end)
{
	const GjLanes *below = gj_tree_level(tree, axes, level);
	GjLanes *above = gj_tree_level(tree, axes, level + 1);

	for (uint32_t node = first; node < end; node++)
	{
		GjBox box = gj_box_of_node(below + (size_t) node * axes, axes);

		gj_set_lanes(above, axes, node, gj_level_nodes(tree.items, level), &box);
	}
}

GJ_SHARED void
gj_box_tree_finish(GjBoxTree tree, int axes)
{
	for (int level = 1; level < gj_box_tree_height(tree.items); level++)
		gj_box_tree_raise(tree, axes, level, 0, gj_level_nodes(tree.items, level));
}

/* A place in a tree, with the lanes still to be visited there and in the nodes above. */
typedef struct GjDescent
{
	const GjLanes *level_nodes;
	uint32_t items;
	uint32_t node;
	int level;
	unsigned __int128 pending; /* a byte for each level, and this one's lowest */
} GjDescent;

GJ_INLINE GjDescent
gj_descent_at(GjBoxTree tree, int axes, int level, uint32_t node)
{
	return (GjDescent){gj_tree_level(tree, axes, level), tree.items, node, level, 0};
}

GJ_INLINE const GjLanes *
gj_descent_node(const GjDescent *descent, int axes)
{
	return descent->level_nodes + (size_t) descent->node * axes;
}

/* The lanes of the node that have any of the items from first to last below them. */
GJ_INLINE unsigned
gj_descent_lanes(const GjDescent *descent, uint32_t first, uint32_t last)
{
	int shift = GJ_LANE_BITS * (descent->level - 1);

	return gj_lanes_between(descent->node, first >> shift, last >> shift);
}

GJ_INLINE void
gj_descend(GjDescent *descent, int axes, int lane)
{
	descent->level_nodes += (size_t) gj_level_nodes(descent->items, descent->level--) * axes;
	descent->node = descent->node * GJ_BOX_LANES + lane;
	descent->pending <<= GJ_BOX_LANES;
}

/* Goes up to the lowest node that has pending lanes, and returns those. 0 at the end. */
GJ_INLINE unsigned
gj_ascend(GjDescent *descent, int axes)
{
	if (descent->pending == 0 || !gj_spend(GJ_NODE_EFFORT))
		return 0;
	for (; (uint8_t) descent->pending == 0; descent->pending >>= GJ_BOX_LANES)
	{
		descent->level_nodes -= (size_t) gj_level_nodes(descent->items, ++descent->level) * axes;
		descent->node /= GJ_BOX_LANES;
	}
	return (uint8_t) descent->pending;
}

/* Notes the lanes of this node that are to be opened, and goes to the next such child of any. */
GJ_INLINE bool
gj_descend_next(GjDescent *descent, int axes, unsigned lanes)
{
	descent->pending |= lanes;
	if ((lanes = gj_ascend(descent, axes)) == 0)
		return false;
	descent->pending ^= lanes & -lanes;
	gj_descend(descent, axes, gj_lowest_bit(lanes));
	return true;
}

#endif
