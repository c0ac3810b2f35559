/*
 * locate.c
 *		Winding numbers, by a ray from the point towards larger x.
 *
 * A stretch of a ring that lies wholly to the right of the point crosses the ray, upward less
 * downward, just as a straight line between its ends would. So only the boxes that hold the point
 * are opened, and a ring costs the logarithm of its corners.
 */
#include "engine/shapes/locate.h"

#include "engine/shapes/segments.h"

typedef struct Ray
{
	const double *point;
	GjBox box; /* of all that is within the slack of the point */
	double slack;
	const GjPart *ring;
	bool is_near;
} Ray;

static int
winding_of_run(Ray *ray, uint32_t run)
{
	GjCorners corners = gj_corners_of_runs(ray->ring, 2, run, 1);
	const double *p = ray->point;
	double below = p[1] - ray->slack;
	double above = p[1] + ray->slack;
	int winding = 0;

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
static int
winding_of_ends(const Ray *ray, uint64_t child, int level)
{
	const GjPart *ring = ray->ring;
	uint64_t span = (uint64_t) GJ_RUN_SEGMENTS << GJ_LANE_BITS * (level - 1);
	uint64_t last =
		(child + 1) * span < ring->corner_count ? (child + 1) * span : ring->corner_count - 1;

	return (ring->corners[2 * last + 1] > ray->point[1]) -
		   (ring->corners[2 * child * span + 1] > ray->point[1]);
}

// NOLINTBEGIN(misc-no-recursion): a tree has at most GJ_BOX_LEVELS
static int
winding_of_node(Ray *ray, const GjLanes *nodes, int level, uint32_t index)
{
	const GjLanes *x = nodes + 2 * (size_t) index;
	const GjLanes *y = x + 1;
	const GjBox *box = &ray->box;
	uint32_t runs = gj_run_count_of(ray->ring->corner_count);
	unsigned right = gj_lane_bits(x->low[0] > box->high[0], x->low[1] > box->high[0]);
	GjQuadMask met[2];
	unsigned lanes;
	int winding = 0;

	for (int half = 0; half < 2; half++)
		met[half] = (x->high[half] >= box->low[0]) & (y->low[half] <= box->high[1]) &
					(y->high[half] >= box->low[1]);
	lanes = gj_lane_bits(met[0], met[1]) &
			gj_lanes_between(index, 0, (runs - 1) >> GJ_LANE_BITS * (level - 1));
	for (; lanes != 0; lanes &= lanes - 1)
	{
		int lane = __builtin_ctz(lanes);
		uint32_t child = index * GJ_BOX_LANES + lane;

		if (right >> lane & 1)
			winding += winding_of_ends(ray, child, level);
		else if (level == 1)
			winding += winding_of_run(ray, child);
		else
			winding += winding_of_node(ray, nodes + 2 * (size_t) gj_level_nodes(runs, level),
									   level - 1, child);
	}
	return winding;
}
// NOLINTEND(misc-no-recursion)

static int
winding_of_ring(Ray *ray, const GjPart *ring)
{
	GjBoxTree runs = gj_runs_of(ring);

	ray->ring = ring;
	return runs.items == 1 ? winding_of_run(ray, 0)
						   : winding_of_node(ray, runs.nodes, gj_box_tree_height(runs.items), 0);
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

static void
add_ring(Nest *nest, const GjPart *ring, int winding)
{
	nest->is_wound_twice |= winding != 1 && winding != -1;
	if (ring->kind == GJ_PART_HOLE)
	{
		/* Of several, PostGIS takes the one that is stored first. */
		if (nest->holes++ == 0 || ring->corners < nest->hole->corners)
			nest->hole = ring;
	}
	else if (nest->shells++ < 2)
		nest->polygons[nest->shells - 1] = ring->polygon;
}

/* Plain is no ring, one shell, a hole in its shell, or an island in such a hole. */
static bool
is_plain(const Nest *nest)
{
	if (nest->is_wound_twice || nest->holes > 1 || nest->shells > nest->holes + 1)
		return false;
	return nest->holes == 0 || (nest->shells > 0 && nest->hole->polygon == nest->polygons[0]) ||
		   (nest->shells > 1 && nest->hole->polygon == nest->polygons[1]);
}

GjLocation
gj_locate(const GjShape *shape, int axes, const double *corner, const GjBox *box, double slack)
{
	Ray ray = {corner, *box, slack};
	float limit = gj_gap_limit(slack);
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
							: gj_winding_on_sphere(ring, corner, slack, &ray.is_near);
		if (winding != 0)
			add_ring(&nest, ring, winding);
	}
	return (GjLocation){nest.shells > nest.holes, ray.is_near, !is_plain(&nest),
						nest.shells > 0 ? nest.hole : NULL};
}
