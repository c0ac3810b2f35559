/*
 * gpu_cost.c
 *		The GPU costs that all methods share: an H200's, scaled to the GPU that is there.
 */
#include "engine/plan/cost.h"

/* Nanoseconds. */
#define LAUNCH 350e3 /* for the build, and again for the probe */
#define UPLOAD_BYTE 0.028
#define SORT_PASS 150e3
#define SORT_ROW 0.25
#define HEAP_ENTRY 0.2
#define HEAP_STEP 300.0 /* of the one thread that keeps a row's heap */

static const GjRate image_rate = {0.1, 0.02};
static const GjRate recheck_rate = {0.07, 0.0075};

static const GjGpuRates h200 = {{[GJ_GPU_FLOATS] = 33.5e12,
								 [GJ_GPU_DOUBLES] = 16.8e12,
								 [GJ_GPU_PRODUCTS] = 536e12,
								 [GJ_GPU_BYTES] = 4.82e12,
								 [GJ_GPU_LINK] = 50e9}};

static _Atomic double slowdowns[GJ_GPU_UNIT_COUNT];

void
gj_plan_for_gpu(GjGpuRates rates)
{
	for (int unit = 0; unit < GJ_GPU_UNIT_COUNT; unit++)
		slowdowns[unit] = rates.of[unit] > 0 ? h200.of[unit] / rates.of[unit] : 1;
}

/* The kernels are not known to gain from a faster GPU. */
double
gj_gpu_slowdown(GjGpuUnit unit)
{
	return fmax(slowdowns[unit], 1);
}

double
gj_plan_link_seconds(double bytes)
{
	return bytes / h200.of[GJ_GPU_LINK] * gj_gpu_slowdown(GJ_GPU_LINK);
}

GjCost
gj_gpu_indexing(const GjEstimates *estimates, int sorts)
{
	double row = (double) estimates->join->stride * UPLOAD_BYTE * gj_gpu_slowdown(GJ_GPU_LINK) +
				 (gj_rate_at(image_rate, estimates->dims) + sorts * SORT_ROW) *
					 gj_gpu_slowdown(GJ_GPU_BYTES);

	return (GjCost){LAUNCH + sorts * SORT_PASS + (double) estimates->join->build.count * row,
					LAUNCH + gj_other_probes(estimates) * row};
}

/* Fetching the two rows takes longer than their float64 arithmetic, even where that is slow. */
double
gj_gpu_rechecking(const GjEstimates *estimates, double rechecks)
{
	return rechecks * gj_rate_at(recheck_rate, gj_recheck_dims(estimates)) *
		   gj_gpu_slowdown(GJ_GPU_BYTES);
}

double
gj_gpu_ranking(const GjEstimates *estimates, double candidates)
{
	double each = fmin(candidates, estimates->group_rows);
	double all = estimates->probes * each;

	return gj_gpu_rechecking(estimates, all) +
		   fmax(all * HEAP_ENTRY * gj_gpu_slowdown(GJ_GPU_BYTES),
				each * log2(estimates->k + 1) * HEAP_STEP);
}
