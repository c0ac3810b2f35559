/*
 * hamming.h
 *		The number of bits in which two strings differ.
 */
#ifndef GPUJOIN_COMMON_METRICS_HAMMING_H
#define GPUJOIN_COMMON_METRICS_HAMMING_H

#include "common/float64.h"

GJ_INLINE double
gj_hamming_distance(GjFormat format, const void *a, const void *b)
{
	int differing = 0;

	for (int word = 0; word < (format.dims + 63) / 64; word++)
		differing += gj_count_ones(((const uint64_t *) a)[word] ^ ((const uint64_t *) b)[word]);
	return differing;
}

GJ_INLINE double
gj_hamming_radius(const GjRadiusQuery *query)
{
	return query->eps;
}

#endif
