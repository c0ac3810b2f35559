/*
 * gpu_rates.h
 *		The most that a GPU can do in a second, which the plans are priced by.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_GPU_RATES_H
#define GPUJOIN_ENGINE_RUNTIME_GPU_RATES_H

typedef enum GjGpuUnit
{
	GJ_GPU_FLOATS,   /* multiply-adds in float32 */
	GJ_GPU_DOUBLES,  /* in float64 */
	GJ_GPU_PRODUCTS, /* in float16, on the tensor cores */
	GJ_GPU_BYTES,    /* read from its memory */
	GJ_GPU_LINK,     /* bytes that reach it from the host's memory */
	GJ_GPU_UNIT_COUNT
} GjGpuUnit;

/* 0 where a rate is not known. */
typedef struct GjGpuRates
{
	double of[GJ_GPU_UNIT_COUNT];
} GjGpuRates;

#endif
