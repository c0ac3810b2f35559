/*
 * absent.c
 *		gpu.h in a build without nvcc: there is no GPU, and this says why.
 */
#include "engine/gpu/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static const GjDeviceInfo none = {
	.kind = GJ_DEVICE_GPU,
	.reason = "gpujoin was built without CUDA, because nvcc was not found.",
};

bool
gj_gpu_is_built_in(void)
{
	return false;
}

int
gj_gpu_list(GjDeviceInfo *list, int room)
{
	list[0] = none;
	return 1;
}

bool
gj_gpu_start(GjDeviceInfo *info)
{
	*info = none;
	return false;
}

bool
gj_gpu_leaves_out(GjTechnique technique)
{
	return false;
}

GjGpuRates
gj_gpu_rates(void)
{
	return (GjGpuRates){0};
}

bool
gj_gpu_ready(void)
{
	return false;
}

int
gj_gpu_count(void)
{
	return 0;
}

int64_t
gj_gpu_free_bytes(int number)
{
	return 0;
}

void
gj_gpu_select(int number)
{
}

bool
gj_gpu_broken(void)
{
	return false;
}

void
gj_gpu_pin(GjBuffer *buffer)
{
}

void
gj_gpu_unpin(GjBuffer *buffer)
{
}

void
gj_gpu_upload_early(const GjBuffer *buffer)
{
}

void
gj_gpu_forget_upload(const GjBuffer *buffer)
{
}

void
gj_gpu_trim(void)
{
}

GjGpuIndex *
gj_gpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan, const GjPlan *rest_plan)
{
	gj_run_fail(run, GJ_ERROR_NO_GPU, "%s", none.reason);
	return NULL;
}

/* Without an index, these are never reached. */

void
gj_gpu_probe(GjRun *run, GjGpuIndex *index, const GjJoin *join)
{
}

void
gj_gpu_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join, GjBacklog *backlog)
{
}

void
gj_gpu_free(GjGpuIndex *index)
{
}

GjGpuResident *
gj_gpu_resident_create(GjRun *run)
{
	gj_run_fail(run, GJ_ERROR_GPU, "%s", none.reason);
	return NULL;
}

int64_t
gj_gpu_resident_search(GjGpuResident *resident, const GjJoin *join, int64_t limit,
					   GjCacheMatch *nearest)
{
	return 0;
}

int64_t
gj_gpu_resident_bytes(const GjGpuResident *resident)
{
	return 0;
}

void
gj_gpu_resident_free(GjGpuResident *resident)
{
}
