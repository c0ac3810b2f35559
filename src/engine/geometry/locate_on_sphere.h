/*
 * locate_on_sphere.h
 *		The winding number of a ring of arcs, by the same ray as on the plane.
 *
 * The ray is half a great circle, from the point to the place opposite. That is outside the ring
 * if the point is in the ring's hemisphere, and any other point is outside itself.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_LOCATE_ON_SPHERE_H
#define GPUJOIN_ENGINE_GEOMETRY_LOCATE_ON_SPHERE_H

#include "engine/geometry/chains.h"

typedef struct SphereRay
{
	const double *point;
	double ahead[3]; /* two directions at the point, at right angles */
	double up[3];
	double slack;
	const GjPart *ring;
	bool is_near;
} SphereRay;

GJ_SHARED int
is_above(const SphereRay *ray, const double *corner)
{
	return gj_along(ray->up, ray->point, corner) > 0;
}

GJ_SHARED int
winding_of_arcs(SphereRay *ray, uint32_t run)
{
	GjCorners corners = gj_corners_of_runs(ray->ring, 3, run, 1);
	const double *p = ray->point;
	int winding = 0;

	gj_spend(GJ_RUN_SEGMENTS * ARC_EFFORT);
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
GJ_SHARED double
reach_of(const SphereRay *ray, const GjLanes *node, int lane, const double *direction, double sign)
{
	double reach = 0;

	for (int axis = 0; axis < 3; axis++)
	{
		const float *ends = sign * direction[axis] > 0 ? node[axis].high : node[axis].low;

		reach += sign * direction[axis] * (ends[lane] - ray->point[axis]);
	}
	return reach;
}

/* Adds what a node tells to *winding, and returns the lanes that have to be opened. */
GJ_SHARED unsigned
winding_of_arc_node(SphereRay *ray, const GjDescent *at, int *winding)
{
	const GjLanes *node = gj_descent_node(at, 3);
	int shift = GJ_LANE_BITS * (at->level - 1);
	unsigned opened = 0;

	gj_spend(GJ_BOX_LANES);
	for (unsigned lanes = gj_descent_lanes(at, 0, at->items - 1); lanes != 0; lanes &= lanes - 1)
	{
		int lane = gj_lowest_bit(lanes);
		uint32_t child = at->node * GJ_BOX_LANES + lane;
		GjCorners all = gj_corners_of_runs(ray->ring, 3, child << shift, 1u << shift);

		if (reach_of(ray, node, lane, ray->up, 1) < -ray->slack ||
			reach_of(ray, node, lane, ray->up, -1) < -ray->slack ||
			reach_of(ray, node, lane, ray->ahead, 1) < -ray->slack)
			continue;
		if (reach_of(ray, node, lane, ray->ahead, -1) < -ray->slack)
			*winding +=
				is_above(ray, all.first + 3 * (size_t) (all.count - 1)) - is_above(ray, all.first);
		else if (at->level == 1)
			*winding += winding_of_arcs(ray, child);
		else
			opened |= 1u << lane;
	}
	return opened;
}

/* How often a ring winds around a corner that is in its box. May set *is_near. */
GJ_APART int
gj_winding_on_sphere(const GjPart *ring, const double *corner, double slack, bool *is_near)
{
	SphereRay ray = {corner, {0}, {0}, slack, ring};
	GjBoxTree runs = gj_runs_of(ring);
	GjDescent at = gj_descent_at(runs, 3, gj_box_tree_height(runs.items), 0);
	double polar = fabs(corner[2]) > 0.7;
	double aside[3] = {polar, 0, 1 - polar};
	double zero[3] = {0};
	double length;
	int winding = 0;

	if (gj_height_towards(&ring->box, corner) <= 0)
		return 0;
	gj_cross(aside, corner, ray.ahead);
	length = sqrt(gj_squared_between(3, ray.ahead, zero));
	for (int axis = 0; axis < 3; axis++)
		ray.ahead[axis] /= length;
	gj_cross(corner, ray.ahead, ray.up);
	if (runs.items == 1)
		winding = winding_of_arcs(&ray, 0);
	while (runs.items > 1 && gj_descend_next(&at, 3, winding_of_arc_node(&ray, &at, &winding)))
		continue;
	*is_near |= ray.is_near;
	return winding;
}

#endif
