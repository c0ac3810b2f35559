/*
 * locate.h
 *		Whether a point is inside the polygons of a shape, by a ray from it towards larger x.
 *
 * A stretch of a ring that lies wholly to the right of the point crosses the ray, upward less
 * downward, just as a straight line between its ends would. So only the boxes that hold the point
 * are opened, and a ring costs the logarithm of its corners.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_LOCATE_H
#define GPUJOIN_ENGINE_GEOMETRY_LOCATE_H

#include "engine/geometry/locate_on_sphere.h"
#include "engine/geometry/walk.h"

typedef struct GjLocation
{
	bool is_inside;
	bool is_near; /* an edge is within the slack, so rounding may have decided is_inside */

	/* The rings around it do not nest as a valid polygon's do, and programs may disagree. */
	bool is_tangled;
	const GjPart *hole; /* if the point is in a shell but also in a hole */
} GjLocation;

typedef struct Ray
{
	const double *point;
	GjBox box; /* of all that is within the slack of the point */
	double slack;
	const GjPart *ring;
	bool is_near;
} Ray;

GJ_SHARED int
winding_of_run(Ray *ray, uint32_t run)
{
	GjCorners corners = gj_corners_of_runs(ray->ring, 2, run, 1);
	const double *p = ray->point;
	double below = p[1] - ray->slack;
	double above = p[1] + ray->slack;
	int winding = 0;

	gj_spend(GJ_RUN_SEGMENTS);
	for (const double *a = corners.first, *b = a + 2; --corners.count > 0; a = b, b += 2)
	{
		int rise = (b[1] > p[1]) - (a[1] > p[1]);

		if (((a[1] < below) & (b[1] < below)) | ((a[1] > above) & (b[1] > above)))
			continue;
		winding += rise * gj_turn(a, b, p) > 0 ? rise : 0;
		ray->is_near |= gj_squared_from_straight(p, a, b) <= ray->slack * ray->slack;
	}
	return winding;
}

/* The net crossings of the runs below one child of a node, if all are right of the point. */
GJ_SHARED int
winding_of_ends(const Ray *ray, uint64_t child, int level)
{
	const GjPart *ring = ray->ring;
	uint64_t span = (uint64_t) GJ_RUN_SEGMENTS << GJ_LANE_BITS * (level - 1);
	uint64_t last =
		(child + 1) * span < ring->corner_count ? (child + 1) * span : ring->corner_count - 1;

	return (ring->corners[2 * last + 1] > ray->point[1]) -
		   (ring->corners[2 * child * span + 1] > ray->point[1]);
}

/* Adds what a node tells to *winding, and returns the lanes that have to be opened. */
GJ_INLINE unsigned
winding_of_node(Ray *ray, const GjDescent *at, int *winding)
{
	const GjLanes *x = gj_descent_node(at, 2);
	const GjLanes *y = x + 1;
	const GjBox *box = &ray->box;
	unsigned missed = gj_lanes_under(x->high, box->low[0]) | gj_lanes_over(y->low, box->high[1]) |
					  gj_lanes_under(y->high, box->low[1]);
	unsigned met = gj_descent_lanes(at, 0, at->items - 1) & ~missed;
	unsigned right = met & gj_lanes_over(x->low, box->high[0]);

	for (unsigned lanes = right; lanes != 0; lanes &= lanes - 1)
		*winding += winding_of_ends(ray, at->node * GJ_BOX_LANES + gj_lowest_bit(lanes), at->level);
	if (at->level > 1)
		return met ^ right;
	for (unsigned lanes = met ^ right; lanes != 0; lanes &= lanes - 1)
		*winding += winding_of_run(ray, at->node * GJ_BOX_LANES + gj_lowest_bit(lanes));
	return 0;
}

GJ_SHARED int
winding_of_ring(Ray *ray, const GjPart *ring)
{
	GjBoxTree runs = gj_runs_of(ring);
	GjDescent at = gj_descent_at(runs, 2, gj_box_tree_height(runs.items), 0);
	int winding = 0;

	ray->ring = ring;
	if (runs.items == 1)
		return winding_of_run(ray, 0);
	while (gj_descend_next(&at, 2, winding_of_node(ray, &at, &winding)))
		continue;
	return winding;
}

/* The rings that wind around a point. */
typedef struct Nest
{
	int shells;
	int holes;
	uint32_t polygons[2]; /* of the first two shells */
	const GjPart *hole;
	bool is_wound_twice;
} Nest;

GJ_SHARED void
add_ring(Nest *nest, const GjPart *ring, int winding)
{
	nest->is_wound_twice |= winding != 1 && winding != -1;
	if (ring->kind == GJ_PART_HOLE)
	{
		/* Of several, PostGIS takes the one that is stored first. */
		if (nest->holes++ == 0 || ring->corners < nest->hole->corners)
			nest->hole = ring;
	}
	else if (++nest->shells == 1)
		nest->polygons[0] = ring->polygon;
	else if (nest->shells == 2)
		nest->polygons[1] = ring->polygon;
}

/* Plain is no ring, one shell, a hole in its shell, or an island in such a hole. */
GJ_SHARED bool
is_plain(const Nest *nest)
{
	if (nest->is_wound_twice || nest->holes > 1 || nest->shells > nest->holes + 1)
		return false;
	return nest->holes == 0 || (nest->shells > 0 && nest->hole->polygon == nest->polygons[0]) ||
		   (nest->shells > 1 && nest->hole->polygon == nest->polygons[1]);
}

/* Locates a corner, whose box is given too. */
GJ_APART GjLocation
gj_locate(const GjShape *shape, int axes, const double *corner, const GjBox *box, double slack)
{
	Ray ray = {corner, *box, slack};
	float limit = gj_gap_limit(slack);
	bool is_near_arc = false;
	Nest nest = {0};
	GjWalk walk;
	uint32_t index;

	for (int axis = 0; axis < 2; axis++)
	{
		float margin = (float) (2 * slack) + fabsf(box->high[axis]) * 0x1p-22f;

		ray.box.low[axis] -= margin;
		ray.box.high[axis] += margin;
	}
	gj_walk_begin(&walk, gj_parts_of(shape), axes, box);
	while (gj_walk_next(&walk, limit, &index))
	{
		const GjPart *ring = &shape->parts[index];
		int winding;

		if ((ring->kind != GJ_PART_SHELL && ring->kind != GJ_PART_HOLE) ||
			gj_box_gap(&ring->box, box) > limit)
			continue;
		winding = axes == 2 ? winding_of_ring(&ray, ring)
							: gj_winding_on_sphere(ring, corner, slack, &is_near_arc);
		if (winding != 0)
			add_ring(&nest, ring, winding);
	}
	return (GjLocation){nest.shells > nest.holes, ray.is_near || is_near_arc, !is_plain(&nest),
						nest.shells > 0 ? nest.hole : NULL};
}

#endif
