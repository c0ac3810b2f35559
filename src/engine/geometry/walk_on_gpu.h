/*
 * walk_on_gpu.h
 *		walk.h in a few registers. It keeps no gaps, and tests a node again whenever it comes back.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_WALK_ON_GPU_H
#define GPUJOIN_ENGINE_GEOMETRY_WALK_ON_GPU_H

#include "engine/geometry/tree.h"

/* Eight lanes, copied by two wide loads. */
typedef struct __attribute__((aligned(16))) GjOctet
{
	float of[GJ_BOX_LANES];
} GjOctet;

GJ_INLINE GjOctet
gj_octet(const float *lanes)
{
	const float4 *quads = (const float4 *) lanes;
	float4 a = quads[0];
	float4 b = quads[1];

	return (GjOctet){{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

GJ_INLINE unsigned
gj_octet_over(GjOctet octet, float sign, float value)
{
	unsigned bits = 0;

	GJ_UNROLL
	for (int lane = 0; lane < GJ_BOX_LANES; lane++)
		bits |= sign * octet.of[lane] > sign * value ? 1u << lane : 0;
	return bits;
}

GJ_INLINE unsigned
gj_lanes_over(const float *lanes, float value)
{
	return gj_octet_over(gj_octet(lanes), 1, value);
}

GJ_INLINE unsigned
gj_lanes_under(const float *lanes, float value)
{
	return gj_octet_over(gj_octet(lanes), -1, value);
}

/* The gj_box_gap() of each of a node's boxes from another. It rounds alike wherever it is inlined.
 */
GJ_INLINE GjOctet
gj_node_gaps(const GjLanes *node, int axes, const GjBox *box)
{
	GjOctet gaps = {{0}};

	GJ_UNROLL
	for (int axis = 0; axis < 3; axis++)
	{
		if (axis == 2 && axes == 2)
			break;

		GjOctet low = gj_octet(node[axis].low);
		GjOctet high = gj_octet(node[axis].high);

		GJ_UNROLL
		for (int lane = 0; lane < GJ_BOX_LANES; lane++)
		{
			float gap =
				fmaxf(fmaxf(low.of[lane] - box->high[axis], box->low[axis] - high.of[lane]), 0);

			gaps.of[lane] = fmaf(gap, gap, gaps.of[lane]);
		}
	}
	return gaps;
}

typedef struct GjWalk
{
	GjDescent at; /* level 0 stands for a walk of one item */
	const GjBox *near;
	int axes;
	uint32_t first;
	uint32_t last;
} GjWalk;

GJ_INLINE void
gj_walk_range(GjWalk *walk, GjBoxTree tree, int axes, const GjBox *near, uint32_t first,
			  uint32_t last)
{
	int level;

	*walk = (GjWalk){{NULL, 1, first, 0, 1}, near, axes, first, last};
	if (first == last)
		return;
	level = gj_highest_bit(first ^ last) / GJ_LANE_BITS + 1;
	walk->at =
		gj_descent_at(tree, axes, level, (uint32_t) ((uint64_t) first >> GJ_LANE_BITS * level));
	walk->at.pending = gj_descent_lanes(&walk->at, first, last);
}

GJ_INLINE bool
gj_walk_next(GjWalk *walk, float limit, uint32_t *item)
{
	GjDescent *at = &walk->at;

	for (unsigned lanes; (lanes = gj_ascend(at, walk->axes)) != 0;)
	{
		unsigned within = 0;
		float least = INFINITY;
		int nearest = 0;

		at->pending ^= lanes;
		*item = at->node;
		if (at->level == 0)
			return true;

		GjOctet gaps = gj_node_gaps(gj_descent_node(at, walk->axes), walk->axes, walk->near);

		GJ_UNROLL
		for (int lane = GJ_BOX_LANES - 1; lane >= 0; lane--)
		{
			bool is_within = (lanes >> lane & 1) != 0 && gaps.of[lane] <= limit;

			within |= is_within ? 1u << lane : 0;
			nearest = is_within && gaps.of[lane] <= least ? lane : nearest;
			least = is_within ? fminf(gaps.of[lane], least) : least;
		}
		if (within == 0)
			continue;
		at->pending |= within & ~(1u << nearest);
		*item = at->node * GJ_BOX_LANES + nearest;
		if (at->level == 1)
			return true;
		gj_descend(at, walk->axes, nearest);
		at->pending |= gj_descent_lanes(at, walk->first, walk->last);
	}
	return false;
}

#endif
