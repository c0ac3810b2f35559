/*
 * chains.h
 *		Measuring a few consecutive segments against a few others, each against each.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_CHAINS_H
#define GPUJOIN_ENGINE_GEOMETRY_CHAINS_H

#include "engine/geometry/segments.h"
#include "engine/geometry/shape.h"

#define ARC_EFFORT 3

#ifdef __CUDACC__
/* The least squared distance of a point from a straight chain, with the same bits as on the CPU. */
GJ_INLINE double
least_from_chain(const double *p, GjCorners chain, double least)
{
	const double2 *corners = (const double2 *) chain.first;
	double2 a = corners[0];
	double x = p[0] - a.x;
	double y = p[1] - a.y;

	least = fmin(gj_mul(x, x) + gj_mul(y, y), least);
	for (uint32_t i = 1; i < chain.count; i++)
	{
		double2 b = corners[i];
		double dx = b.x - a.x;
		double dy = b.y - a.y;
		double length = gj_mul(dx, dx) + gj_mul(dy, dy);
		double along = gj_mul(x, dx) + gj_mul(y, dy);
		double turn = gj_mul(dx, y) - gj_mul(dy, x);

		if (along > 0 && along < length)
			least = fmin(gj_mul(turn, turn / length), least);
		a = b;
		x = p[0] - b.x;
		y = p[1] - b.y;
		least = fmin(gj_mul(x, x) + gj_mul(y, y), least);
	}
	return least;
}
#else
typedef double Pair __attribute__((vector_size(16)));
typedef int64_t PairMask __attribute__((vector_size(16)));

static inline Pair
lesser(Pair a, Pair b)
{
	PairMask is_less = a < b;

	return (Pair) (((PairMask) a & is_less) | ((PairMask) b & ~is_less));
}

/*
 * gj_squared_from_straight() of a whole chain, two segments at a time and with no branch, since
 * whether a point lies beside a segment would go either way at random.
 */
static inline double
least_from_chain(const double *p, GjCorners chain, double least)
{
	double first = gj_squared_between(2, p, chain.first);
	Pair leasts = {least, first};
	const double *last = chain.first + 2 * (size_t) (chain.count - 1);

	for (const double *a = chain.first; a < last; a += 4)
	{
		const double *c = a + 4 <= last ? a + 4 : last;
		Pair x = p[0] - (Pair){a[0], a[2]};
		Pair y = p[1] - (Pair){a[1], a[3]};
		Pair dx = (Pair){a[2], c[0]} - (Pair){a[0], a[2]};
		Pair dy = (Pair){a[3], c[1]} - (Pair){a[1], a[3]};
		Pair end_x = p[0] - (Pair){a[2], c[0]};
		Pair end_y = p[1] - (Pair){a[3], c[1]};
		Pair length = dx * dx + dy * dy;
		Pair along = x * dx + y * dy;
		Pair turn = dx * y - dy * x;

		/* Where the point is not beside the segment, all bits are set, which makes a NaN. */
		Pair across =
			(Pair) ((PairMask) (turn * (turn / length)) | ~((along > 0) & (along < length)));

		leasts = lesser(lesser(across, end_x * end_x + end_y * end_y), leasts);
	}
	return leasts[0] < leasts[1] ? leasts[0] : leasts[1];
}
#endif

/* The least squared distance from any of some corners to the segments between others. */
GJ_INLINE double
gj_least_from_corners(int axes, GjCorners corners, GjCorners chain, double least)
{
	size_t step = chain.count > 1 ? axes : 0;
	uint32_t segments = chain.count > 1 ? chain.count - 1 : 1;

	gj_spend((int) (corners.count * segments) * (axes == 2 ? 1 : ARC_EFFORT));
	for (const double *p = corners.first; corners.count-- > 0; p += axes)
		if (axes == 2)
			least = least_from_chain(p, chain, least);
		else
			for (const double *a = chain.first; a < chain.first + 3 * (size_t) segments; a += 3)
				least = fmin(least, gj_squared_from_arc(p, a, a + step));
	return least;
}

/* Whether two chains surely meet: they cross, or on the plane have a corner in common. */
GJ_INLINE bool
gj_chains_cross(int axes, GjCorners one, GjCorners other)
{
	gj_spend((int) (one.count * other.count) * (axes == 2 ? 1 : ARC_EFFORT));
	for (size_t i = 0; axes == 2 && i < one.count; i++)
		for (size_t j = 0; j < other.count; j++)
			if ((one.first[2 * i] == other.first[2 * j]) &
				(one.first[2 * i + 1] == other.first[2 * j + 1]))
				return true;
	for (size_t i = 1; i < one.count; i++)
		for (size_t j = 1; j < other.count; j++)
			if (gj_segments_cross(axes, one.first + (i - 1) * axes, one.first + i * axes,
								  other.first + (j - 1) * axes, other.first + j * axes))
				return true;
	return false;
}

#endif
