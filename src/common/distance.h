/*
 * distance.h
 *		The definition of every distance, for the library, the CPU matcher and the kernels.
 *
 * A pair is in a result exactly when gj_distance() says so; filters only save calls of it. The
 * order of operations is a documented contract (docs/exactness.md): term i goes to partial sum
 * i mod 8, and the eight sums are added as a balanced tree. Every distance is symmetric, and
 * none is NaN or minus zero.
 *
 * Positions must be usable: finite, not all zero under cosine, latitudes within 90 degrees.
 */
#ifndef GPUJOIN_COMMON_DISTANCE_H
#define GPUJOIN_COMMON_DISTANCE_H

#include "common/float64.h"
#include "common/sphere.h"

#define GJ_PARTIAL_SUMS 8

typedef enum GjTerm
{
	GJ_TERM_SQUARED_GAP, /* ((a - b) * scale_a)^2 */
	GJ_TERM_GAP,         /* |a - b| */
	GJ_TERM_PRODUCT      /* (a * scale_a) * (b * scale_b) */
} GjTerm;

GJ_INLINE double
gj_term(GjTerm term, double a, double b, double scale_a, double scale_b)
{
	double gap = a - b;

	if (term == GJ_TERM_GAP)
		return fabs(gap);
	if (term == GJ_TERM_PRODUCT)
		return gj_mul(scale_a == 1 ? a : gj_mul(a, scale_a), scale_b == 1 ? b : gj_mul(b, scale_b));
	gap = scale_a == 1 ? gap : gj_mul(gap, scale_a);
	return gj_mul(gap, gap);
}

#ifdef __CUDA_ARCH__
#define GJ_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GJ_UNROLL
#else
#define GJ_UNROLL _Pragma("GCC unroll 8")
#endif

/* The sum of one term over all dimensions, in the fixed order. */
GJ_INLINE double
gj_sum(GjTerm term, GjElement element, int dims, const void *a, const void *b, double scale_a,
	   double scale_b)
{
	double sum[GJ_PARTIAL_SUMS] = {0};
	int base = 0;

	for (; base + GJ_PARTIAL_SUMS <= dims; base += GJ_PARTIAL_SUMS)
	{
		GJ_UNROLL
		for (int i = 0; i < GJ_PARTIAL_SUMS; i++)
			sum[i] += gj_term(term, gj_coordinate(element, a, base + i),
							  gj_coordinate(element, b, base + i), scale_a, scale_b);
	}
	GJ_UNROLL
	for (int i = 0; i < GJ_PARTIAL_SUMS; i++)
		if (base + i < dims)
			sum[i] += gj_term(term, gj_coordinate(element, a, base + i),
							  gj_coordinate(element, b, base + i), scale_a, scale_b);
	return ((sum[0] + sum[1]) + (sum[2] + sum[3])) + ((sum[4] + sum[5]) + (sum[6] + sum[7]));
}

/* A sum of squares that overflowed, or may have lost terms to underflow, is redone in range. */
GJ_INLINE double
gj_l2(GjElement element, int dims, const void *a, const void *b)
{
	double sum = gj_sum(GJ_TERM_SQUARED_GAP, element, dims, a, b, 1, 1);
	double scale;

	if (element != GJ_ELEMENT_F64 || (sum >= 0x1p-900 && sum < INFINITY))
		return sqrt(sum);
	scale = sum < 1 ? 0x1p600 : 0x1p-600;
	return sqrt(gj_sum(GJ_TERM_SQUARED_GAP, element, dims, a, b, scale, 1)) / scale;
}

GJ_INLINE double
gj_linf(GjElement element, int dims, const void *a, const void *b)
{
	double largest = 0;

	for (int i = 0; i < dims; i++)
	{
		double gap = fabs(gj_coordinate(element, a, i) - gj_coordinate(element, b, i));

		largest = gap > largest ? gap : largest;
	}
	return largest;
}

/* A vector's squared length after scaling by a power of two, which is 1 for ordinary lengths. */
typedef struct GjLength
{
	double scale;
	double squared;
} GjLength;

/* The squared length lands in [2^-500, 2^500], so that the product of two is safe as well. */
GJ_INLINE GjLength
gj_length(GjElement element, int dims, const void *a)
{
	GjLength length = {1, gj_sum(GJ_TERM_PRODUCT, element, dims, a, a, 1, 1)};

	for (int step = 0; element == GJ_ELEMENT_F64 && step < 2; step++)
	{
		if (length.squared >= 0x1p-500 && length.squared <= 0x1p500)
			break;
		length.scale = gj_mul(length.scale, length.squared < 1 ? 0x1p450 : 0x1p-450);
		length.squared = gj_sum(GJ_TERM_PRODUCT, element, dims, a, a, length.scale, length.scale);
	}
	return length;
}

GJ_INLINE double
gj_cosine_of_dot(double dot, GjLength length_a, GjLength length_b)
{
	double distance = 1 - dot / sqrt(gj_mul(length_a.squared, length_b.squared));

	return distance < 0 ? 0 : distance > 2 ? 2 : distance;
}

/* The cosine distance, for callers that keep each row's gj_length(). */
GJ_INLINE double
gj_cosine(GjElement element, int dims, const void *a, GjLength length_a, const void *b,
		  GjLength length_b)
{
	double dot = element != GJ_ELEMENT_F64 || (length_a.scale == 1 && length_b.scale == 1)
					 ? gj_sum(GJ_TERM_PRODUCT, element, dims, a, b, 1, 1)
					 : gj_sum(GJ_TERM_PRODUCT, element, dims, a, b, length_a.scale, length_b.scale);

	return gj_cosine_of_dot(dot, length_a, length_b);
}

/* Partial sums that overflow both ways would give NaN, so an overflowed sum is redone in range. */
GJ_INLINE double
gj_negated_inner_product(GjElement element, int dims, const void *a, const void *b)
{
	double dot = gj_sum(GJ_TERM_PRODUCT, element, dims, a, b, 1, 1);

	if (element == GJ_ELEMENT_F64 && !(fabs(dot) < INFINITY))
		dot = gj_mul(
			gj_mul(gj_sum(GJ_TERM_PRODUCT, element, dims, a, b, 0x1p-520, 0x1p-520), 0x1p520),
			0x1p520);
	return 0 - dot;
}

GJ_INLINE double
gj_hamming(int dims, const void *a, const void *b)
{
	int differing = 0;

	for (int word = 0; word < (dims + 63) / 64; word++)
	{
		uint64_t bits = ((const uint64_t *) a)[word] ^ ((const uint64_t *) b)[word];

#ifdef __CUDA_ARCH__
		differing += __popcll(bits);
#else
		differing += __builtin_popcountll(bits);
#endif
	}
	return differing;
}

/* gj_distance() for a caller that passes a constant element type, so that the loops specialize. */
GJ_INLINE double
gj_distance_of(GjMetric metric, GjElement element, int dims, const void *a, const void *b)
{
	switch (metric)
	{
		case GJ_METRIC_L2:
			return gj_l2(element, dims, a, b);
		case GJ_METRIC_L1:
			return gj_sum(GJ_TERM_GAP, element, dims, a, b, 1, 1);
		case GJ_METRIC_LINF:
			return gj_linf(element, dims, a, b);
		case GJ_METRIC_COSINE:
			return gj_cosine(element, dims, a, gj_length(element, dims, a), b,
							 gj_length(element, dims, b));
		case GJ_METRIC_INNER_PRODUCT:
			return gj_negated_inner_product(element, dims, a, b);
		case GJ_METRIC_HAMMING:
			return gj_hamming(dims, a, b);
		default:
			return gj_mul(gj_sphere_unit(metric), gj_sphere_angle(gj_coordinate(element, a, 0),
																  gj_coordinate(element, a, 1),
																  gj_coordinate(element, b, 0),
																  gj_coordinate(element, b, 1)));
	}
}

/* The distance of two usable positions, each aligned to 8 bytes. */
GJ_INLINE double
gj_distance(GjFormat format, const void *a, const void *b)
{
	if (format.element == GJ_ELEMENT_F32)
		return gj_distance_of(format.metric, GJ_ELEMENT_F32, format.dims, a, b);
	if (format.element == GJ_ELEMENT_F16)
		return gj_distance_of(format.metric, GJ_ELEMENT_F16, format.dims, a, b);
	return gj_distance_of(format.metric, GJ_ELEMENT_F64, format.dims, a, b);
}

#endif
