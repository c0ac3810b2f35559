/*
 * metric.h
 *		The list of metrics with their properties, and the format of a position.
 *
 * To add a metric, write metrics/STEM.h with the two functions that distance.h describes, include
 * it there, and add a row to GJ_METRICS. Other code asks for a property, and names no metric.
 */
#ifndef GPUJOIN_COMMON_METRIC_H
#define GPUJOIN_COMMON_METRIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a function that the library, the CPU matcher and the kernels all compile. */
#ifdef __CUDACC__
#define GJ_INLINE static __host__ __device__ __forceinline__
#else
#define GJ_INLINE static inline __attribute__((always_inline, unused))
#endif

#define GJ_MAX_DIMS 16000

#define GJ_PI 3.14159265358979323846
#define GJ_EARTH_RADIUS 6371008.8 /* the mean, in metres */

/* How indexes and filters compare the points that stand for two positions. See engine/bounds. */
typedef enum GjNorm
{
	GJ_NORM_L2,
	GJ_NORM_L1,
	GJ_NORM_LINF,
	GJ_NORM_DOT, /* the negated dot product, which is no norm, so no index applies */
	GJ_NORM_BITS /* the number of differing bits; no index applies either */
} GjNorm;

/* A position is a longitude and a latitude in degrees. Its point is on the globe, in 3D. */
#define GJ_ON_GLOBE 0x01u

/* With GJ_ON_GLOBE: the globe is the spheroid of the GjFormat, and not a sphere. */
#define GJ_ON_SPHEROID 0x02u

/* A position has two dimensions, and a geometry's Z is ignored. */
#define GJ_TWO_DIMS 0x04u

/* Only a vector's direction counts. Its point has length 1, and a zero vector is unusable. */
#define GJ_BY_DIRECTION 0x08u

/* The distance needs one gj_sum(): it is the norm, or under GJ_BY_DIRECTION the cosine's. */
#define GJ_ONE_SUM 0x10u

/* A position may be at some other distance than 0 from itself. */
#define GJ_APART_FROM_ITSELF 0x20u

/* Under GJ_NORM_BITS: integer columns are taken too, as their bits. */
#define GJ_TAKES_INTEGERS 0x40u

/*
 * With GJ_ON_GLOBE: the distance is gj_great_circle(), which the CPU computes for many pairs at
 * once.
 */
#define GJ_GREAT_CIRCLE 0x80u

/* The distance is gj_cosine(), which the matchers compute from the lengths that they keep. */
#define GJ_COSINE (GJ_BY_DIRECTION | GJ_ONE_SUM)

/* The properties of every metric whose positions are places on a globe. */
#define GJ_PLACES (GJ_ON_GLOBE | GJ_TWO_DIMS)

/*
 * ROW(ID, STEM, ALIAS, NORM, RADIAN, PROPERTIES). STEM is the name in SQL, and ALIAS another or
 * NULL. RADIAN is what an angle of one radian measures on the globe, or on a spheroid about that.
 */
#define GJ_METRICS(ROW)                                                                            \
	ROW(L2, l2, "euclidean", GJ_NORM_L2, 0, GJ_ONE_SUM)                                            \
	ROW(L1, l1, "manhattan", GJ_NORM_L1, 0, GJ_ONE_SUM)                                            \
	ROW(LINF, linf, "chebyshev", GJ_NORM_LINF, 0, 0)                                               \
	ROW(COSINE, cosine, NULL, GJ_NORM_L2, 0, GJ_COSINE)                                            \
	ROW(INNER_PRODUCT, inner_product, NULL, GJ_NORM_DOT, 0, GJ_ONE_SUM | GJ_APART_FROM_ITSELF)     \
	ROW(HAVERSINE, haversine, NULL, GJ_NORM_L2, GJ_EARTH_RADIUS, GJ_PLACES | GJ_GREAT_CIRCLE)      \
	ROW(ANGULAR, angular, NULL, GJ_NORM_L2, 180 / GJ_PI, GJ_PLACES | GJ_GREAT_CIRCLE)              \
	ROW(HAMMING, hamming, NULL, GJ_NORM_BITS, 0, GJ_TAKES_INTEGERS)                                \
	ROW(SPHEROID, spheroid, NULL, GJ_NORM_L2, GJ_EARTH_RADIUS, GJ_PLACES | GJ_ON_SPHEROID)         \
	ROW(PLANAR, planar, NULL, GJ_NORM_L2, 0, GJ_TWO_DIMS | GJ_ONE_SUM)                             \
	ROW(JACCARD, jaccard, NULL, GJ_NORM_BITS, 0, GJ_APART_FROM_ITSELF)

#define GJ_METRIC_ID(id, ...) GJ_METRIC_##id,

typedef enum GjMetric
{
	GJ_METRICS(GJ_METRIC_ID) GJ_METRIC_COUNT
} GjMetric;

/* How one coordinate is stored. Each converts to float64 exactly. */
typedef enum GjElement
{
	GJ_ELEMENT_F64,
	GJ_ELEMENT_F32,
	GJ_ELEMENT_F16,
	GJ_ELEMENT_BIT, /* packed, with zeros up to the next multiple of 64; only under GJ_NORM_BITS */
	GJ_ELEMENT_COUNT
} GjElement;

/* An ellipsoid of revolution. All zeros stand for WGS 84. */
typedef struct GjSpheroid
{
	double radius;     /* of the equator, in metres */
	double flattening; /* from 0 to GJ_MAX_FLATTENING */
} GjSpheroid;

/* The Earth has 1/298, and Mars 1/170. The series of metrics/spheroid.h are cut for this much. */
#define GJ_MAX_FLATTENING 0.01

/* All that it takes to read two positions and to measure their distance. */
typedef struct GjFormat
{
	GjMetric metric;
	GjElement element;
	int32_t dims;
	GjSpheroid spheroid; /* under GJ_ON_SPHEROID */
} GjFormat;

/* What a metric's radius function is asked. See distance.h. */
typedef struct GjRadiusQuery
{
	GjFormat format;
	double eps;
	double side; /* 1 for the outer radius, and -1 for the inner */
	double ones; /* under GJ_NORM_BITS: how many bits of the probe row are set, or more */
} GjRadiusQuery;

typedef struct GjMetricInfo
{
	const char *name;
	const char *alias; /* or NULL */
	bool negative_eps; /* distances may be below zero */
} GjMetricInfo;

extern const GjMetricInfo gj_metrics[GJ_METRIC_COUNT];

/* gj_metric_is(), gj_space_norm() and gj_radian() expand the list: no kernel sees gj_metrics[]. */

#define GJ_METRIC_BIT(id, stem, alias, norm, radian, properties)                                   \
	| (unsigned) ((property & (properties)) == property) << GJ_METRIC_##id
#define GJ_METRIC_NORM(id, stem, alias, norm, ...) metric == GJ_METRIC_##id ? norm:
#define GJ_METRIC_RADIAN(id, stem, alias, norm, radian, ...) metric == GJ_METRIC_##id ? (radian):

/* Whether a metric has a property, or all of several. */
GJ_INLINE bool
gj_metric_is(GjMetric metric, unsigned property)
{
	return ((0 GJ_METRICS(GJ_METRIC_BIT)) >> metric & 1) != 0;
}

// NOLINTBEGIN(bugprone-branch-clone): several metrics have one value
GJ_INLINE GjNorm
gj_space_norm(GjMetric metric)
{
	return GJ_METRICS(GJ_METRIC_NORM) GJ_NORM_L2;
}

GJ_INLINE double
gj_radian(GjMetric metric)
{
	return GJ_METRICS(GJ_METRIC_RADIAN) 0;
}
// NOLINTEND(bugprone-branch-clone)

GJ_INLINE bool
gj_metric_on_globe(GjMetric metric)
{
	return gj_metric_is(metric, GJ_ON_GLOBE);
}

GJ_INLINE bool
gj_metric_on_bits(GjMetric metric)
{
	return gj_space_norm(metric) == GJ_NORM_BITS;
}

GJ_INLINE bool
gj_spheroid_is_valid(GjSpheroid spheroid)
{
	return spheroid.radius >= 0 && spheroid.radius < 1e12 && spheroid.flattening >= 0 &&
		   spheroid.flattening <= GJ_MAX_FLATTENING;
}

/* The size of one position, padded to a multiple of 8. */
GJ_INLINE size_t
gj_position_bytes(GjElement element, int32_t dims)
{
	size_t bits = element == GJ_ELEMENT_BIT ? 1 : 64 >> element;

	return ((size_t) dims * bits + 63) / 64 * 8;
}

#endif
