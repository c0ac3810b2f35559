/*
 * locate_on_sphere.c
 *		The winding number of a ring of arcs, by the same ray as on the plane.
 *
 * The ray is half a great circle, from the point to the place opposite. That is outside the ring
 * if the point is in the ring's hemisphere, and any other point is outside itself.
 */
#include "engine/shapes/locate.h"
#include "engine/shapes/segments.h"

typedef struct SphereRay
{
	const double *point;
	double ahead[3]; /* two directions at the point, at right angles */
	double up[3];
	double slack;
	const GjPart *ring;
	bool is_near;
} SphereRay;

static inline int
is_above(const SphereRay *ray, const double *corner)
{
	return gj_along(ray->up, ray->point, corner) > 0;
}

static int
winding_of_arcs(SphereRay *ray, uint32_t run)
{
	GjCorners corners = gj_corners_of_runs(ray->ring, 3, run, 1);
	const double *p = ray->point;
	int winding = 0;

	for (const double *a = corners.first, *b = a + 3; --corners.count > 0; a = b, b += 3)
	{
		int rise = is_above(ray, b) - is_above(ray, a);
		double turn = gj_along(ray->ahead, p, a) * gj_along(ray->up, p, b) -
					  gj_along(ray->up, p, a) * gj_along(ray->ahead, p, b);

		winding += rise * turn > 0 ? rise : 0;
		ray->is_near |= gj_squared_from_arc(p, a, b) <= ray->slack * ray->slack;
	}
	return winding;
}

/* How far a box of a node reaches from the point in a direction, or with sign -1 against it. */
static inline double
reach_of(const SphereRay *ray, const GjLanes *node, int lane, const double *direction, double sign)
{
	double reach = 0;

	for (int axis = 0; axis < 3; axis++)
	{
		const GjQuad *ends = sign * direction[axis] > 0 ? node[axis].high : node[axis].low;

		reach += sign * direction[axis] * (((const float *) ends)[lane] - ray->point[axis]);
	}
	return reach;
}

// NOLINTBEGIN(misc-no-recursion): a tree has at most GJ_BOX_LEVELS
static int
winding_below(SphereRay *ray, const GjLanes *nodes, int level, uint32_t index)
{
	const GjLanes *node = nodes + 3 * (size_t) index;
	uint32_t runs = gj_run_count_of(ray->ring->corner_count);
	int shift = GJ_LANE_BITS * (level - 1);
	int winding = 0;

	for (unsigned lanes = gj_lanes_between(index, 0, (runs - 1) >> shift); lanes != 0;
		 lanes &= lanes - 1)
	{
		int lane = __builtin_ctz(lanes);
		uint32_t child = index * GJ_BOX_LANES + lane;
		GjCorners all = gj_corners_of_runs(ray->ring, 3, child << shift, 1u << shift);

		if (reach_of(ray, node, lane, ray->up, 1) < -ray->slack ||
			reach_of(ray, node, lane, ray->up, -1) < -ray->slack ||
			reach_of(ray, node, lane, ray->ahead, 1) < -ray->slack)
			continue;
		if (reach_of(ray, node, lane, ray->ahead, -1) < -ray->slack)
			winding +=
				is_above(ray, all.first + 3 * (size_t) (all.count - 1)) - is_above(ray, all.first);
		else if (level == 1)
			winding += winding_of_arcs(ray, child);
		else
			winding += winding_below(ray, nodes + 3 * (size_t) gj_level_nodes(runs, level),
									 level - 1, child);
	}
	return winding;
}
// NOLINTEND(misc-no-recursion)

int
gj_winding_on_sphere(const GjPart *ring, const double *corner, double slack, bool *is_near)
{
	SphereRay ray = {corner, .slack = slack, .ring = ring};
	GjBoxTree runs = gj_runs_of(ring);
	bool is_polar = fabs(corner[2]) > 0.7;
	double length;
	int winding;

	if (gj_height_towards(&ring->box, corner) <= 0)
		return 0;
	gj_cross((double[]){is_polar, 0, !is_polar}, corner, ray.ahead);
	length = sqrt(gj_squared_between(3, ray.ahead, (double[3]){0}));
	for (int axis = 0; axis < 3; axis++)
		ray.ahead[axis] /= length;
	gj_cross(corner, ray.ahead, ray.up);
	winding = runs.items == 1 ? winding_of_arcs(&ray, 0)
							  : winding_below(&ray, runs.nodes, gj_box_tree_height(runs.items), 0);
	*is_near |= ray.is_near;
	return winding;
}
