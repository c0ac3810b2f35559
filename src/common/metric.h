/*
 * metric.h
 *		The metrics, and the shape of the positions that they measure.
 *
 * This is what a metric is called and what it accepts. distance.h has the arithmetic.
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

typedef enum GjMetric
{
	GJ_METRIC_L2,
	GJ_METRIC_L1,
	GJ_METRIC_LINF,
	GJ_METRIC_COSINE,
	GJ_METRIC_INNER_PRODUCT,
	GJ_METRIC_HAVERSINE,
	GJ_METRIC_ANGULAR,
	GJ_METRIC_HAMMING,
	GJ_METRIC_COUNT
} GjMetric;

/* How one coordinate is stored. Each converts to float64 exactly. */
typedef enum GjElement
{
	GJ_ELEMENT_F64,
	GJ_ELEMENT_F32,
	GJ_ELEMENT_F16,
	GJ_ELEMENT_BIT, /* packed, with zeros up to the next multiple of 64; hamming only */
	GJ_ELEMENT_COUNT
} GjElement;

typedef struct GjFormat
{
	GjMetric metric;
	GjElement element;
	int32_t dims;
} GjFormat;

typedef struct GjMetricInfo
{
	const char *name;
	const char *alias; /* or NULL */
	bool negative_eps; /* distances may be below zero */
} GjMetricInfo;

extern const GjMetricInfo gj_metrics[GJ_METRIC_COUNT];

/* Whether positions are a longitude and a latitude in degrees. */
GJ_INLINE bool
gj_metric_on_sphere(GjMetric metric)
{
	return metric == GJ_METRIC_HAVERSINE || metric == GJ_METRIC_ANGULAR;
}

/* The size of one position, padded to a multiple of 8. */
GJ_INLINE size_t
gj_position_bytes(GjElement element, int32_t dims)
{
	size_t bits = element == GJ_ELEMENT_BIT ? 1 : 64 >> element;

	return ((size_t) dims * bits + 63) / 64 * 8;
}

#endif
