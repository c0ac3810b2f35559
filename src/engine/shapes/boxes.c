/*
 * boxes.c
 *		Making boxes, and trees of them.
 */
#include "engine/shapes/boxes.h"

size_t
gj_box_tree_lanes(uint32_t items, int axes)
{
	size_t nodes = 0;

	for (int level = items > 1 ? gj_box_tree_height(items) : 0; level > 0; level--)
		nodes += gj_level_nodes(items, level);
	return nodes * axes;
}

/* Fills a node's lanes from a child's on, so that the unused ones repeat the last box. */
static void
set_lanes(GjLanes *level, int axes, uint32_t child, uint32_t children, const GjBox *box)
{
	GjLanes *node = level + (size_t) (child / GJ_BOX_LANES) * axes;
	uint32_t first = child % GJ_BOX_LANES;

	for (uint32_t lane = first; lane < (child + 1 < children ? first + 1 : GJ_BOX_LANES); lane++)
		for (int axis = 0; axis < axes; axis++)
		{
			((float *) node[axis].low)[lane] = box->low[axis];
			((float *) node[axis].high)[lane] = box->high[axis];
		}
}

static GjLanes *
lowest_level(GjBoxTree tree, int axes)
{
	return tree.nodes + gj_box_tree_lanes(tree.items, axes) -
		   (size_t) gj_level_nodes(tree.items, 1) * axes;
}

void
gj_box_tree_set(GjBoxTree tree, int axes, uint32_t item, const GjBox *box)
{
	if (tree.items > 1)
		set_lanes(lowest_level(tree, axes), axes, item, tree.items, box);
}

static GjBox
box_of_node(const GjLanes *node, int axes)
{
	GjBox box = {{0}, {0}};

	for (int axis = 0; axis < axes; axis++)
	{
		const float *lows = (const float *) node[axis].low;
		const float *highs = (const float *) node[axis].high;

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

void
gj_box_tree_finish(GjBoxTree tree, int axes)
{
	GjLanes *below;

	if (tree.items == 1)
		return;
	below = lowest_level(tree, axes);
	for (int level = 1; level < gj_box_tree_height(tree.items); level++)
	{
		uint32_t children = gj_level_nodes(tree.items, level);
		GjLanes *above = below - (size_t) gj_level_nodes(tree.items, level + 1) * axes;

		for (uint32_t child = 0; child < children; child++)
		{
			GjBox box = box_of_node(below + (size_t) child * axes, axes);

			set_lanes(above, axes, child, children, &box);
		}
		below = above;
	}
}

/*
 * A place between corners on the sphere is q / |q|, for a weighted mean q of them. If the corners
 * lie in a ball of radius r, then |q|^2 >= 1 - r^2, so the place is within 1 - |q| of their box.
 */
static double
bulge(const double *low, const double *high)
{
	double squared = 0;

	for (int axis = 0; axis < 3; axis++)
		squared += (high[axis] - low[axis]) * (high[axis] - low[axis]) / 4;
	return squared < 1 ? squared / (1 + sqrt(1 - squared)) : 1;
}

GjBox
gj_box_of_corners(const GjBoxSpace *space, const double *corners, uint32_t count)
{
	GjBox box = {{0}, {0}};
	double low[3] = {0};
	double high[3] = {0};
	double margin;

	for (int axis = 0; axis < space->axes; axis++)
	{
		double least = corners[axis];
		double greatest = least;

		for (size_t i = 1; i < count; i++)
		{
			double value = corners[i * space->axes + axis];

			least = value < least ? value : least;
			greatest = value > greatest ? value : greatest;
		}
		low[axis] = least - space->origin[axis];
		high[axis] = greatest - space->origin[axis];
	}
	margin = space->axes == 3 ? bulge(low, high) : 0;
	for (int axis = 0; axis < space->axes; axis++)
	{
		box.low[axis] = gj_round_outward(low[axis] - margin, -1);
		box.high[axis] = gj_round_outward(high[axis] + margin, 1);
	}
	return box;
}
