/*
 * sphere.h
 *		Great-circle angles, with trigonometry of our own.
 *
 * The C library and CUDA round sin and atan differently, and so do two versions of either. These
 * are Taylor series on a reduced argument, cut where the next term is below 2^-56 of the result.
 * Reducing in degrees is exact, so the poles and the antimeridian need no special case.
 */
#ifndef GPUJOIN_COMMON_SPHERE_H
#define GPUJOIN_COMMON_SPHERE_H

#include "common/float64.h"

#define GJ_SMALL_TANGENT 0.0625

typedef struct GjSinCos
{
	double sin;
	double cos;
} GjSinCos;

/* One step of Horner's rule for an alternating series. */
GJ_INLINE double
gj_alternate(double coefficient, double square, double rest)
{
	return coefficient - gj_mul(square, rest);
}

/* Sine and cosine of an angle of at most 45 degrees either way. */
GJ_INLINE GjSinCos
gj_sincos_small(double degrees)
{
	double x = gj_mul(degrees, GJ_PI / 180);
	double xx = gj_mul(x, x);
	double s = gj_alternate(1 / 1307674368000.0, xx, 1 / 355687428096000.0);
	double c = gj_alternate(1 / 87178291200.0, xx, 1 / 20922789888000.0);
	GjSinCos result;

	s = gj_alternate(1 / 6227020800.0, xx, s);
	c = gj_alternate(1 / 479001600.0, xx, c);
	s = gj_alternate(1 / 39916800.0, xx, s);
	c = gj_alternate(1 / 3628800.0, xx, c);
	s = gj_alternate(1 / 362880.0, xx, s);
	c = gj_alternate(1 / 40320.0, xx, c);
	s = gj_alternate(1 / 5040.0, xx, s);
	c = gj_alternate(1 / 720.0, xx, c);
	s = gj_alternate(1 / 120.0, xx, s);
	c = gj_alternate(1 / 24.0, xx, c);
	s = gj_alternate(1 / 6.0, xx, s);
	c = gj_alternate(1 / 2.0, xx, c);
	result.sin = gj_alternate(x, gj_mul(x, xx), s);
	result.cos = gj_alternate(1.0, xx, c);
	return result;
}

/* Sine and cosine of an angle of at most 360 degrees either way. */
GJ_INLINE GjSinCos
gj_sincos_degrees(double degrees)
{
	double size = fabs(degrees);
	int quadrant = (size > 45) + (size > 135) + (size > 225) + (size > 315);
	GjSinCos rest = gj_sincos_small(size - gj_mul(90.0, quadrant));
	GjSinCos result;

	result.sin = quadrant & 1 ? rest.cos : rest.sin;
	result.cos = quadrant & 1 ? -rest.sin : rest.cos;
	if (((quadrant & 2) != 0) != (degrees < 0))
		result.sin = -result.sin;
	if (quadrant & 2)
		result.cos = -result.cos;
	return result;
}

/* The arctangent of a value from 0 to GJ_SMALL_TANGENT. */
GJ_INLINE double
gj_atan_small(double t)
{
	double tt = gj_mul(t, t);
	double series = gj_alternate(1 / 11.0, tt, 1 / 13.0);

	series = gj_alternate(1 / 9.0, tt, series);
	series = gj_alternate(1 / 7.0, tt, series);
	series = gj_alternate(1 / 5.0, tt, series);
	series = gj_alternate(1 / 3.0, tt, series);
	return gj_alternate(t, gj_mul(t, tt), series);
}

/* The angle, in radians, of the point (x, y) of the first quadrant, which is not the origin. */
GJ_INLINE double
gj_first_quadrant_angle(double y, double x)
{
	double t = y > x ? x / y : y / x;
	double factor = 1;
	double angle;

	/* tan(a/2) = tan a / (1 + sec a); at most four halvings make t small. */
	while (t > GJ_SMALL_TANGENT)
	{
		t = t / (1 + sqrt(1 + gj_mul(t, t)));
		factor += factor;
	}
	angle = gj_mul(factor, gj_atan_small(t));
	return y > x ? GJ_PI / 2 - angle : angle;
}

/* A longitude of the same meridian, within one turn of zero. fmod() is exact everywhere. */
GJ_INLINE double
gj_reduce_longitude(double longitude)
{
	return fabs(longitude) <= 360 ? longitude : fmod(longitude, 360.0);
}

/* sqrt(x^2 + y^2) for values of at most 1, scaled so that tiny ones do not vanish. */
GJ_INLINE double
gj_unit_hypot(double x, double y)
{
	x = gj_mul(x, 0x1p500);
	y = gj_mul(y, 0x1p500);
	return gj_mul(sqrt(gj_mul(x, x) + gj_mul(y, y)), 0x1p-500);
}

GJ_INLINE double
gj_longitude_gap(double lon_a, double lon_b)
{
	return fabs(gj_reduce_longitude(lon_a) - gj_reduce_longitude(lon_b));
}

/*
 * The sine and the cosine of half the angle between two places, from those of half their gaps and
 * of their mean latitude. Each comes from a sum of squares, so neither neighbours nor antipodes
 * lose digits.
 */
GJ_INLINE GjSinCos
gj_half_angle(GjSinCos lon, GjSinCos lat, GjSinCos mean)
{
	GjSinCos half = {gj_unit_hypot(gj_mul(lat.sin, lon.cos), gj_mul(mean.cos, lon.sin)),
					 gj_unit_hypot(gj_mul(lat.cos, lon.cos), gj_mul(mean.sin, lon.sin))};

	return half;
}

/* The sines and cosines that the distance of two places is computed from. */
typedef struct GjGaps
{
	GjSinCos lon;  /* of half their gap in longitude */
	GjSinCos lat;  /* of half their gap in latitude */
	GjSinCos mean; /* of their mean latitude */
} GjGaps;

GJ_INLINE GjGaps
gj_gaps(GjElement element, const void *a, const void *b)
{
	double lon_gap = gj_longitude_gap(gj_coordinate(element, a, 0), gj_coordinate(element, b, 0));
	double lat_a = gj_coordinate(element, a, 1);
	double lat_b = gj_coordinate(element, b, 1);
	GjGaps gaps = {gj_sincos_degrees(gj_mul(lon_gap, 0.5)),
				   gj_sincos_degrees(gj_mul(fabs(lat_a - lat_b), 0.5)),
				   gj_sincos_degrees(gj_mul(lat_a + lat_b, 0.5))};

	return gaps;
}

/* The distance of places a and b, on a sphere on which an angle of 1 has the length radian. */
GJ_INLINE double
gj_great_circle(double radian, GjElement element, const void *a, const void *b)
{
	GjGaps gaps = gj_gaps(element, a, b);
	GjSinCos half = gj_half_angle(gaps.lon, gaps.lat, gaps.mean);

	return gj_mul(radian, gj_mul(2.0, gj_first_quadrant_angle(half.sin, half.cos)));
}

/*
 * The chord of the unit sphere under an angle, widened (side 1) or narrowed (side -1). An angle,
 * and each point on the sphere, is off by under 2^-47, and the chord moves no faster than the
 * angle.
 */
GJ_INLINE double
gj_chord_radius(double radians, double side)
{
	double degrees = fmin(radians * (180 / GJ_PI), 180.0);

	return 2 * gj_sincos_degrees(degrees / 2).sin * (1 + side * 0x1p-36) + side * 0x1p-44;
}

#endif
