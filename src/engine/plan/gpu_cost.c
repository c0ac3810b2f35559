/*
 * gpu_cost.c
 *		The GPU costs that all methods share, with the rates of an H200.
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

GjCost
gj_gpu_indexing(const GjEstimates *estimates, int sorts)
{
	double row = (double) estimates->join->stride * UPLOAD_BYTE +
				 gj_rate_at(image_rate, estimates->dims) + sorts * SORT_ROW;

	return (GjCost){LAUNCH + sorts * SORT_PASS + (double) estimates->join->build.count * row,
					LAUNCH + gj_other_probes(estimates) * row};
}

double
gj_gpu_rechecking(const GjEstimates *estimates, double rechecks)
{
	return rechecks * gj_rate_at(recheck_rate, gj_recheck_dims(estimates));
}

double
gj_gpu_ranking(const GjEstimates *estimates, double candidates)
{
	double each = fmin(candidates, estimates->group_rows);
	double all = estimates->probes * each;

	return gj_gpu_rechecking(estimates, all) +
		   fmax(all * HEAP_ENTRY, each * log2(estimates->k + 1) * HEAP_STEP);
}
