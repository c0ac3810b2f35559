/*
 * geodesic.h
 *		The length of the shortest path between two places on a spheroid, alike on every device.
 *
 * Bessel showed that such a path maps to a great circle of an auxiliary sphere. Solving for the
 * first azimuth, which works for antipodes too, follows Karney, "Algorithms for geodesics" (2013).
 */
#ifndef GPUJOIN_COMMON_GEODESIC_H
#define GPUJOIN_COMMON_GEODESIC_H

#include "common/sphere.h"

/* Far pairs are rare, and inlining their code would take registers from every loop. */
#ifdef __CUDACC__
#define GJ_OUT_OF_LINE static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define GJ_OUT_OF_LINE static __attribute__((noinline, unused))
#endif

/* At GJ_MAX_FLATTENING, the first term left out is under 0.01 micrometres on the Earth. */
#define GJ_GEODESIC_TERMS 8

/* Newton's method mostly takes four steps. Where it fails, near antipodes, bisection takes over. */
#define GJ_NEWTON_STEPS 12
#define GJ_BISECTION_STEPS 52
#define GJ_LONGITUDE_MISS 1e-11

/* Stands for a sine or a cosine of 0 wherever that would leave an angle undefined. */
#define GJ_NEXT_TO_ZERO 0x1p-100

/* a b + c d */
GJ_INLINE double
gj_two_products(double a, double b, double c, double d)
{
	return gj_mul(a, b) + gj_mul(c, d);
}

/* The direction of the point (x, y), which is not the origin. */
GJ_INLINE GjSinCos
gj_direction(double y, double x)
{
	double length = sqrt(gj_two_products(x, x, y, y));
	GjSinCos direction = {y / length, x / length};

	return direction;
}

/* The direction of the point (x, y), kept just inside the angles from 0 to pi. */
GJ_INLINE GjSinCos
gj_azimuth(double y, double x)
{
	return gj_direction(y > GJ_NEXT_TO_ZERO ? y : GJ_NEXT_TO_ZERO, x != 0 ? x : -GJ_NEXT_TO_ZERO);
}

/* The angle of the point (x, y), from 0 to pi. A y that rounding has made negative counts as 0. */
GJ_INLINE double
gj_upper_angle(double y, double x)
{
	double angle = gj_first_quadrant_angle(y > 0 ? y : 0, fabs(x));

	return x < 0 ? GJ_PI - angle : angle;
}

/* The parametric latitude, which is a place's latitude on the auxiliary sphere. */
GJ_INLINE GjSinCos
gj_parametric_latitude(double flattening, double degrees)
{
	GjSinCos lat = gj_sincos_degrees(fabs(degrees) < 0x1p-60 ? 0 : degrees);

	return gj_direction(gj_mul(1 - flattening, lat.sin),
						lat.cos > GJ_NEXT_TO_ZERO ? lat.cos : GJ_NEXT_TO_ZERO);
}

/* A path that leaves the first place at some azimuth, as far as the second place's latitude. */
typedef struct GjShot
{
	double length;    /* in units of the equator's radius */
	double longitude; /* that it has covered, in radians */
	double clairaut;  /* the sine of its azimuth at the equator, and so d length / d longitude */
	double turn;      /* about d azimuth / d longitude; may be infinite or NaN */
} GjShot;

/*
 * Follows a path from latitude "from" to latitude "to", both parametric, at flattening f.
 *
 * With s the arc on the auxiliary sphere and r = sqrt(1 + k^2 sin^2 s), the length is the integral
 * of (1 - f) r, and the longitude falls short of the sphere's by f clairaut times the integral of
 * (2 - f) / (1 + (1 - f) r). Both integrands are taken as power series in k^2 sin^2 s.
 */
GJ_INLINE GjShot
gj_shoot(double f, GjSinCos from, GjSinCos to, GjSinCos azimuth)
{
	double clairaut = gj_mul(azimuth.sin, from.cos);
	double widening = from.cos < -from.sin ? gj_mul(to.cos - from.cos, to.cos + from.cos)
										   : gj_mul(from.sin - to.sin, from.sin + to.sin);
	double north_from = gj_mul(azimuth.cos, from.cos);
	double north_to = sqrt(gj_mul(north_from, north_from) + (widening > 0 ? widening : 0));
	GjSinCos begin = gj_direction(from.sin, north_from);
	GjSinCos end = gj_direction(to.sin, north_to);
	double sin_arc = gj_two_products(begin.cos, end.sin, -begin.sin, end.cos);
	double cosines = gj_mul(begin.cos, end.cos);
	double sines = gj_mul(begin.sin, end.sin);
	double k2 = gj_mul(gj_mul(f, 2 - f) / gj_mul(1 - f, 1 - f),
					   gj_two_products(from.sin, from.sin, north_from, north_from));

	/* The two series' coefficients, and the integral of sin^2n s with its terms at the ends. */
	double root[GJ_GEODESIC_TERMS] = {1};
	double lag[GJ_GEODESIC_TERMS] = {1};
	double integral = gj_upper_angle(sin_arc, cosines + sines);
	double at_begin = gj_mul(begin.sin, begin.cos);
	double at_end = gj_mul(end.sin, end.cos);
	double power = 1;
	double length = integral;
	double shortfall = integral;
	GjShot shot;

	GJ_UNROLL
	for (int n = 1; n < GJ_GEODESIC_TERMS; n++)
	{
		root[n] = gj_mul(root[n - 1], (1.5 - n) / n);
		for (int i = 1; i <= n; i++)
			lag[n] -= gj_mul(root[i], lag[n - i]);
		lag[n] = gj_mul(lag[n], (1 - f) / (2 - f));
		integral = gj_mul(gj_mul(2 * n - 1, integral) - (at_end - at_begin), 0.5 / n);
		at_begin = gj_mul(at_begin, gj_mul(begin.sin, begin.sin));
		at_end = gj_mul(at_end, gj_mul(end.sin, end.sin));
		power = gj_mul(power, k2);
		length += gj_mul(root[n], gj_mul(power, integral));
		shortfall += gj_mul(lag[n], gj_mul(power, integral));
	}
	shot.length = gj_mul(1 - f, length);
	shot.longitude = gj_upper_angle(gj_mul(clairaut, sin_arc),
									cosines + gj_mul(gj_mul(clairaut, clairaut), sines)) -
					 gj_mul(gj_mul(f, clairaut), shortfall);
	shot.clairaut = clairaut;
	shot.turn = north_to / sin_arc;
	return shot;
}

/* Whether one azimuth is less than another. */
GJ_INLINE bool
gj_is_before(GjSinCos one, GjSinCos other)
{
	return gj_mul(other.sin, one.cos) > gj_mul(other.cos, one.sin);
}

/*
 * The distance of any two places, given in degrees.
 *
 * The places are first mirrored so that the first is the one nearer to a pole, and is in the south.
 * The longitude that a shot covers then grows with its azimuth, so that can be bracketed.
 *
 * What the last shot misses by is added along the parallel. That makes the result stationary in the
 * azimuth, so it is right also where the longitude jumps, as it does for two places on the equator.
 */
GJ_OUT_OF_LINE double
gj_long_geodesic(GjSpheroid spheroid, double lon_a, double lat_a, double lon_b, double lat_b)
{
	double f = spheroid.flattening;
	double turns = gj_longitude_gap(lon_a, lon_b);
	double around = turns > 360 ? turns - 360 : turns;
	double gap = around > 180 ? 360 - around : around;
	double polar = fabs(lat_a) >= fabs(lat_b) ? lat_a : lat_b;
	double other = fabs(lat_a) >= fabs(lat_b) ? lat_b : lat_a;
	GjSinCos from = gj_parametric_latitude(f, -fabs(polar));
	GjSinCos to = gj_parametric_latitude(f, polar > 0 ? -other : other);
	GjSinCos lon = gj_sincos_degrees(gap);
	GjSinCos least = gj_azimuth(0, 1);
	GjSinCos most = gj_azimuth(0, -1);
	GjSinCos azimuth =
		gj_azimuth(gj_mul(to.cos, lon.sin),
				   gj_two_products(from.cos, to.sin, -from.sin, gj_mul(to.cos, lon.cos)));

	for (int step = 1;; step++)
	{
		GjShot shot = gj_shoot(f, from, to, azimuth);
		double miss = gj_mul(gap, GJ_PI / 180) - shot.longitude;
		double turn = gj_mul(miss, shot.turn);

		if (fabs(miss) < GJ_LONGITUDE_MISS || step == GJ_NEWTON_STEPS + GJ_BISECTION_STEPS)
			return gj_mul(spheroid.radius, shot.length + gj_mul(shot.clairaut, miss));
		least = miss > 0 ? azimuth : least;
		most = miss > 0 ? most : azimuth;
		azimuth = gj_azimuth(azimuth.sin + gj_mul(turn, azimuth.cos),
							 azimuth.cos - gj_mul(turn, azimuth.sin));
		if (step >= GJ_NEWTON_STEPS || !gj_is_before(least, azimuth) ||
			!gj_is_before(azimuth, most))
			azimuth = gj_azimuth(least.sin + most.sin, least.cos + most.cos);
	}
}

#endif
