/*
 * segments.h
 *		The distance of a point from a segment, and whether two segments cross.
 *
 * With 2 axes a segment is straight. With 3 it is the shorter arc between two places on the unit
 * sphere, and a distance is that through the sphere.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_SEGMENTS_H
#define GPUJOIN_ENGINE_GEOMETRY_SEGMENTS_H

#include "common/float64.h"

/* An arc of under 6 mm on the Earth is taken for its ends, since its direction is mostly noise. */
#define GJ_SHORTEST_ARC 1e-9

GJ_INLINE double
gj_squared_between(int axes, const double *a, const double *b)
{
	double sum = 0;

	for (int axis = 0; axis < axes; axis++)
		sum += gj_mul(a[axis] - b[axis], a[axis] - b[axis]);
	return sum;
}

/* Twice the area of a, b, p: positive if p is left of the line from a to b. */
GJ_INLINE double
gj_turn(const double *a, const double *b, const double *p)
{
	return gj_mul(b[0] - a[0], p[1] - a[1]) - gj_mul(b[1] - a[1], p[0] - a[0]);
}

/* The sign of gj_turn(), or 0 if rounding may have changed it. */
GJ_INLINE int
gj_sure_turn(const double *a, const double *b, const double *p)
{
	double left = gj_mul(b[0] - a[0], p[1] - a[1]);
	double right = gj_mul(b[1] - a[1], p[0] - a[0]);
	double noise = gj_mul(fabs(left) + fabs(right), 0x1p-50) + 1e-300;

	return (left - right > noise) - (right - left > noise);
}

/* These two give the square of the distance of p from a segment, whose ends may be equal. */
GJ_INLINE double
gj_squared_from_straight(const double *p, const double *a, const double *b)
{
	double length = gj_squared_between(2, a, b);
	double along = gj_mul(p[0] - a[0], b[0] - a[0]) + gj_mul(p[1] - a[1], b[1] - a[1]);
	double turn = gj_turn(a, b, p);

	if (along > 0 && along < length)
		return gj_mul(turn, turn / length);
	return gj_squared_between(2, p, along > 0 ? b : a);
}

GJ_INLINE void
gj_cross(const double *a, const double *b, double *product)
{
	for (int axis = 0; axis < 3; axis++)
		product[axis] = gj_mul(a[(axis + 1) % 3], b[(axis + 2) % 3]) -
						gj_mul(a[(axis + 2) % 3], b[(axis + 1) % 3]);
}

/* The dot product of a direction and the step from one place to another. */
GJ_INLINE double
gj_along(const double *direction, const double *from, const double *to)
{
	return gj_mul(direction[0], to[0] - from[0]) + gj_mul(direction[1], to[1] - from[1]) +
		   gj_mul(direction[2], to[2] - from[2]);
}

/* Sets the normal of an arc's plane, and returns its squared length. */
GJ_INLINE double
gj_arc_normal(const double *a, const double *b, double *normal)
{
	double step[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
	double zero[3] = {0, 0, 0};

	gj_cross(a, step, normal);
	return gj_squared_between(3, normal, zero);
}

GJ_INLINE double
gj_squared_from_arc(const double *p, const double *a, const double *b)
{
	double normal[3];
	double onward[3];
	double back[3];
	double length = gj_arc_normal(a, b, normal);
	double height = gj_along(normal, a, p);
	double sine;

	gj_cross(normal, a, onward);
	gj_cross(b, normal, back);
	if (length < GJ_SHORTEST_ARC * GJ_SHORTEST_ARC || gj_along(onward, a, p) <= 0 ||
		gj_along(back, b, p) <= 0)
		return fmin(gj_squared_between(3, p, a), gj_squared_between(3, p, b));
	sine = fmin(gj_mul(height, height) / length, 1.0); /* squared */
	return 2 * sine / (1 + sqrt(1 - sine));
}

/* The side of an arc's plane that a place is on, or 0 if it is too near to tell. */
GJ_INLINE int
gj_sure_side(const double *a, const double *b, const double *p)
{
	double normal[3];
	double noise = gj_mul(sqrt(gj_arc_normal(a, b, normal)), 1e-13) + 1e-30;
	double height = gj_along(normal, a, p);

	return (height > noise) - (height < -noise);
}

/*
 * Whether the segment from a to b surely crosses that from c to d. Where two that do cross get
 * false, an end of one is within rounding of the other.
 */
GJ_INLINE bool
gj_segments_cross(int axes, const double *a, const double *b, const double *c, const double *d)
{
	int side;

	if (axes == 2)
		return gj_sure_turn(a, b, c) * gj_sure_turn(a, b, d) < 0 &&
			   gj_sure_turn(c, d, a) * gj_sure_turn(c, d, b) < 0;

	/* With other signs in the second pair, the arcs would be on opposite sides of the globe. */
	side = gj_sure_side(a, b, c);
	return side != 0 && gj_sure_side(a, b, d) == -side && gj_sure_side(c, d, a) == -side &&
		   gj_sure_side(c, d, b) == side;
}

#endif
