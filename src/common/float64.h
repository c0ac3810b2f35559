/*
 * float64.h
 *		Arithmetic that gives the same bits on every CPU and GPU.
 *
 * IEEE 754 fixes the result of +, -, *, / and sqrt, so only fusing a product into a sum could make
 * two machines differ. Host code is compiled with -ffp-contract=off. Device code is not, because
 * the filters want fused operations, so every product of an exact distance goes through gj_mul().
 */
#ifndef GPUJOIN_COMMON_FLOAT64_H
#define GPUJOIN_COMMON_FLOAT64_H

#include <math.h>
#include <string.h>

#include "common/metric.h"

/* Asks that the loop after it be unrolled. */
#ifdef __CUDA_ARCH__
#define GJ_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GJ_UNROLL
#else
#define GJ_UNROLL _Pragma("GCC unroll 8")
#endif

GJ_INLINE double
gj_mul(double a, double b)
{
#ifdef __CUDA_ARCH__
	return __dmul_rn(a, b);
#else
	return a * b;
#endif
}

GJ_INLINE int
gj_count_ones(uint64_t word)
{
#ifdef __CUDA_ARCH__
	return __popcll(word);
#else
	return __builtin_popcountll(word);
#endif
}

/* The value of a finite IEEE half. */
GJ_INLINE float
gj_half_value(uint16_t half)
{
	uint32_t bits = (uint32_t) (half & 0x7fff) << 13 | (uint32_t) (half & 0x8000) << 16;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value * 0x1p112f;
}

/* Coordinate i of a position of any element type but bits. */
GJ_INLINE double
gj_coordinate(GjElement element, const void *position, int i)
{
	if (element == GJ_ELEMENT_F64)
		return ((const double *) position)[i];
	if (element == GJ_ELEMENT_F32)
		return ((const float *) position)[i];
	return gj_half_value(((const uint16_t *) position)[i]);
}

#endif
