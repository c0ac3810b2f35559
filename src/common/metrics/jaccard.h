/*
 * jaccard.h
 *		Of the bits that are set in either of two strings, the share that is not set in both.
 */
#ifndef GPUJOIN_COMMON_METRICS_JACCARD_H
#define GPUJOIN_COMMON_METRICS_JACCARD_H

#include "common/float64.h"

/* As in pgvector, two strings with no bit in common are at 1, even if both are all zeros. */
GJ_INLINE double
gj_jaccard_distance(GjFormat format, const void *a, const void *b)
{
	int both = 0;
	int either = 0;

	for (int word = 0; word < (format.dims + 63) / 64; word++)
	{
		both += gj_count_ones(((const uint64_t *) a)[word] & ((const uint64_t *) b)[word]);
		either += gj_count_ones(((const uint64_t *) a)[word] | ((const uint64_t *) b)[word]);
	}
	return both == 0 ? 1 : 1 - (double) both / either;
}

/*
 * If h bits differ, the distance is d = h / either. Now either is at most dims, and at most the
 * probe row's ones plus h. So h <= d dims, and h <= d ones / (1 - d). No number of differing bits
 * is sure to be within eps, since equal strings may be at 1.
 */
GJ_INLINE double
gj_jaccard_radius(const GjRadiusQuery *query)
{
	double share = query->eps + 0x1p-40;
	double dims = query->format.dims;

	if (query->side < 0)
		return -1;
	return share < 1 ? share * fmin(query->ones / (1 - share), dims) : dims;
}

#endif
