/*
 * cosine.h
 *		One minus the cosine of the angle between two vectors.
 */
#ifndef GPUJOIN_COMMON_METRICS_COSINE_H
#define GPUJOIN_COMMON_METRICS_COSINE_H

#include "common/sums.h"

/* A vector's squared length after scaling by a power of two, which is 1 for ordinary lengths. */
typedef struct GjLength
{
	double scale;
	double squared;
} GjLength;

/* The length of vector a, its square scaled into [2^-500, 2^500] so that two can be multiplied. */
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

GJ_INLINE double
gj_cosine_distance(GjFormat format, const void *a, const void *b)
{
	return gj_cosine(format.element, format.dims, a, gj_length(format.element, format.dims, a), b,
					 gj_length(format.element, format.dims, b));
}

/*
 * For unit vectors, |a - b|^2 is twice the cosine distance. That distance, and each unit vector, is
 * off by under (dims + 16) * 2^-52.
 */
GJ_INLINE double
gj_cosine_radius(const GjRadiusQuery *query)
{
	double error = query->side * (query->format.dims + 16) * 0x1p-52;

	return sqrt(fmax(2 * (query->eps + error), 0.0)) * (1 + query->side * 0x1p-36) + 2 * error;
}

#endif
