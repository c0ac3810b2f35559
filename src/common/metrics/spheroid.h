/*
 * spheroid.h
 *		Metres along the shortest path on a spheroid.
 */
#ifndef GPUJOIN_COMMON_METRICS_SPHEROID_H
#define GPUJOIN_COMMON_METRICS_SPHEROID_H

#include "common/geodesic.h"

/* The spheroid of a format, with WGS 84 in place of all zeros. */
GJ_INLINE GjSpheroid
gj_spheroid_of(GjFormat format)
{
	GjSpheroid wgs84 = {6378137, 1 / 298.257223563};

	return format.spheroid.radius > 0 ? format.spheroid : wgs84;
}

/* The distance up to which gj_short_geodesic() serves, as a share of the equator's diameter. */
#define GJ_SHORT_CHORD 0.01

/*
 * The distance of two places that are under about 127 km apart on the Earth, or else -1. It has no
 * branch, so a loop of it vectorizes.
 *
 * The chord is exact. With u and v the mean and half the gap of the parametric latitudes, and x
 * half the gap in longitude, the square of its share of the equator's diameter is
 *
 *		sin^2 v (1 - e^2 cos^2 u)  +  cos(u - v) cos(u + v) sin^2 x.
 *
 * The path is taken as a circular arc over that chord, with the curvature that the spheroid has in
 * the chord's direction half way along. That is right to some micrometres. The gaps are scaled by
 * 2^500, so that the squares of tiny ones do not vanish.
 */
GJ_INLINE double
gj_short_geodesic(GjSpheroid spheroid, GjGaps gaps)
{
	double polar = 1 - spheroid.flattening;
	double e2 = gj_mul(spheroid.flattening, 2 - spheroid.flattening);
	double sin_south = gj_two_products(gaps.mean.sin, gaps.lat.cos, -gaps.mean.cos, gaps.lat.sin);
	double sin_north = gj_two_products(gaps.mean.sin, gaps.lat.cos, gaps.mean.cos, gaps.lat.sin);
	double cos_south = gj_two_products(gaps.mean.cos, gaps.lat.cos, gaps.mean.sin, gaps.lat.sin);
	double cos_north = gj_two_products(gaps.mean.cos, gaps.lat.cos, -gaps.mean.sin, gaps.lat.sin);

	/* A parametric latitude has cosine cos / w and sine polar sin / w. ww is both w multiplied. */
	double ww = sqrt(gj_mul(1 - gj_mul(e2, gj_mul(sin_south, sin_south)),
							1 - gj_mul(e2, gj_mul(sin_north, sin_north))));
	double inverse = 1 / ww;
	double cosines = fabs(gj_mul(gj_mul(cos_south, cos_north), inverse));
	double sines = gj_mul(gj_mul(gj_mul(sin_south, sin_north), 1 - e2), inverse);
	double sin_2v =
		gj_mul(gj_mul(gj_mul(gaps.lat.sin, 0x1p501), gaps.lat.cos), gj_mul(polar, inverse));
	double sin2_v = gj_mul(sin_2v, sin_2v) / gj_mul(2.0, 1 + cosines + sines);
	double tilt = gj_mul(gj_mul(e2, sin2_v), gj_mul(0.5, 1 + cosines - sines));
	double sin_x = gj_mul(gaps.lon.sin, 0x1p500);
	double squared = sin2_v - tilt + gj_mul(cosines, gj_mul(sin_x, sin_x));

	/* The square of the sine of half the arc's angle, and then the series of the arcsine. */
	double bend = 1 + tilt / (squared + 0x1p-1074);
	double half = gj_mul(gj_mul(gj_mul(squared, 0x1p-1000), ww), gj_mul(bend, bend));
	double stretch = 1 + gj_mul(half, 1 / 6.0 + gj_mul(half, 3 / 40.0 + gj_mul(half, 5 / 112.0)));
	double distance = gj_mul(gj_mul(sqrt(squared), gj_mul(spheroid.radius, 0x1p-499)), stretch);

	/* Near opposite poles sin2_v is zero over zero, so the gap in latitude is tested too. */
	return ((squared <= GJ_SHORT_CHORD * GJ_SHORT_CHORD * 0x1p1000) & (gaps.lat.sin < 0.5))
			   ? distance
			   : -1;
}

GJ_INLINE double
gj_spheroid_distance(GjFormat format, const void *a, const void *b)
{
	GjSpheroid spheroid = gj_spheroid_of(format);
	double distance = gj_short_geodesic(spheroid, gj_gaps(format.element, a, b));

	return distance >= 0 ? distance
						 : gj_long_geodesic(spheroid, gj_coordinate(format.element, a, 0),
											gj_coordinate(format.element, a, 1),
											gj_coordinate(format.element, b, 0),
											gj_coordinate(format.element, b, 1));
}

/*
 * Points lie on the spheroid, in units of its equator's radius. No chord is longer than its path.
 * And no path bends more sharply than a meridian does at the equator, so by Schur's theorem its
 * chord is no shorter than that of an arc of that curvature. Three radians of such an arc still
 * have a shorter chord than any longer path. A distance is off by under 2^-30 of itself.
 */
GJ_INLINE double
gj_spheroid_radius(const GjRadiusQuery *query)
{
	GjSpheroid spheroid = gj_spheroid_of(query->format);
	double length = query->eps / spheroid.radius * (1 + query->side * 0x1p-28);
	double sharpest = (1 - spheroid.flattening) * (1 - spheroid.flattening);

	if (query->side > 0)
		return fmin(length, 2.0) + 0x1p-44;
	return sharpest * gj_chord_radius(fmin(length / sharpest, 3.0), -1);
}

#endif
