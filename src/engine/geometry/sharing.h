/*
 * sharing.h
 *		What lets one source of the geometry serve the CPU's threads and the GPU's.
 *
 * A kernel cannot be stopped, and one of its threads is far slower than a CPU's. So each has an
 * allowance of effort, in units of about one distance from a corner to a segment. Once that is
 * spent its walks find nothing more, and the kernel leaves the answer to the CPU.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_SHARING_H
#define GPUJOIN_ENGINE_GEOMETRY_SHARING_H

#include "common/float64.h"
#include "engine/runtime/run.h"

/* Like GJ_INLINE. The compiler may inline the first kind of function, and never the second. */
#ifdef __CUDACC__
#define GJ_SHARED static __host__ __device__ inline __attribute__((unused))
#define GJ_APART static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define GJ_SHARED static inline __attribute__((unused))
#define GJ_APART static __attribute__((noinline, unused))
#endif

/* The effort of testing the boxes of one node. */
#define GJ_NODE_EFFORT 4

#ifdef __CUDACC__
/* In a block of any kernel that walks a tree. */
#define GJ_WALKING_THREADS 128

static __device__ __forceinline__ int *
gj_effort_left(void)
{
	__shared__ int left[GJ_WALKING_THREADS];

	return &left[threadIdx.x];
}
#endif

/* Takes effort from this thread's allowance, and returns whether any is left. */
GJ_INLINE bool
gj_spend(int effort)
{
#ifdef __CUDA_ARCH__
	return (*gj_effort_left() -= effort) > 0;
#else
	(void) effort;
	return true;
#endif
}

/* gj_run_stopped() on the CPU. */
GJ_INLINE bool
gj_should_stop(const GjRun *run)
{
#ifdef __CUDA_ARCH__
	(void) run;
	return false;
#else
	return gj_run_stopped(run);
#endif
}

/* The indexes of the highest and the lowest set bit of a word that is not 0. */
GJ_INLINE int
gj_highest_bit(uint32_t word)
{
#ifdef __CUDA_ARCH__
	return 31 - __clz(word);
#else
	return 31 - __builtin_clz(word);
#endif
}

GJ_INLINE int
gj_lowest_bit(uint32_t word)
{
#ifdef __CUDA_ARCH__
	return __ffs(word) - 1;
#else
	return __builtin_ctz(word);
#endif
}

#endif
