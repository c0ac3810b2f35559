/*
 * boxes.h
 *		Bounding boxes in float32, and the gaps between them.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_BOXES_H
#define GPUJOIN_ENGINE_GEOMETRY_BOXES_H

#include <float.h>

#include "engine/geometry/sharing.h"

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

/* A box before it is rounded. */
typedef struct GjExtent
{
	double low[3];
	double high[3];
} GjExtent;

/* Rounds a coordinate to float32, downward for a direction of -1 and upward for 1. */
GJ_SHARED float
gj_round_outward(double value, double direction)
{
	value = value > -GJ_BOX_LIMIT ? value : -GJ_BOX_LIMIT;
	value = value < GJ_BOX_LIMIT ? value : GJ_BOX_LIMIT;
	return (float) (value + direction * (fabs(value) * 0x1p-23 + FLT_MIN));
}

GJ_INLINE GjExtent
gj_extent_of(const GjBoxSpace *space, const double *corners, uint32_t count)
{
	GjExtent extent = {{0}, {0}};

	GJ_UNROLL
	for (int axis = 0; axis < 3; axis++)
	{
		double least;
		double greatest;

		if (axis == space->axes)
			break;
		least = greatest = corners[axis];
		for (size_t i = 1; i < count; i++)
		{
			double value = corners[i * space->axes + axis];

			least = value < least ? value : least;
			greatest = value > greatest ? value : greatest;
		}
		extent.low[axis] = least - space->origin[axis];
		extent.high[axis] = greatest - space->origin[axis];
	}
	return extent;
}

/*
 * A place between corners on the sphere is q / |q|, for a weighted mean q of them. If the corners
 * lie in a ball of radius r, then |q|^2 >= 1 - r^2, so the place is within 1 - |q| of their box.
 */
GJ_INLINE double
gj_bulge(const GjExtent *extent)
{
	double squared = 0;

	for (int axis = 0; axis < 3; axis++)
	{
		double side = extent->high[axis] - extent->low[axis];

		squared += side * side / 4;
	}
	return squared < 1 ? squared / (1 + sqrt(1 - squared)) : 1;
}

GJ_INLINE GjBox
gj_box_around(int axes, const GjExtent *extent, double margin)
{
	GjBox box;

	for (int axis = 0; axis < 3; axis++)
	{
		box.low[axis] = axis < axes ? gj_round_outward(extent->low[axis] - margin, -1) : 0;
		box.high[axis] = axis < axes ? gj_round_outward(extent->high[axis] + margin, 1) : 0;
	}
	return box;
}

/* The box of some corners. On the sphere it also holds every arc and area between them. */
GJ_APART GjBox
gj_box_of_corners(const GjBoxSpace *space, const double *corners, uint32_t count)
{
	GjExtent extent = gj_extent_of(space, corners, count);

	return gj_box_around(space->axes, &extent, space->axes == 3 ? gj_bulge(&extent) : 0);
}

GJ_SHARED GjBox
gj_box_of_corner(const GjBoxSpace *space, const double *corner)
{
	double x = corner[0] - space->origin[0];
	double y = corner[1] - space->origin[1];

	if (space->axes == 3)
		return gj_box_of_corners(space, corner, 1);
	return (GjBox){{gj_round_outward(x, -1), gj_round_outward(y, -1)},
				   {gj_round_outward(x, 1), gj_round_outward(y, 1)}};
}

GJ_SHARED void
gj_box_widen(GjBox *box, const GjBox *other)
{
	for (int axis = 0; axis < 3; axis++)
	{
		box->low[axis] = other->low[axis] < box->low[axis] ? other->low[axis] : box->low[axis];
		box->high[axis] = other->high[axis] > box->high[axis] ? other->high[axis] : box->high[axis];
	}
}

/* The square of the distance between two boxes. Compare it with a gj_gap_limit(). */
GJ_SHARED float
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
GJ_SHARED float
gj_gap_limit(double distance)
{
	double limit = distance * distance * (1 + 0x1p-20) + FLT_MIN;

	return limit < FLT_MAX ? (float) limit : INFINITY;
}

#endif
