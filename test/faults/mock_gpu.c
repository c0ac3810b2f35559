/*
 * mock_gpu.c
 *		Something that fails as a GPU does, for machines that have none.
 *
 * It matches nothing, so a right answer can only come from the CPU; but see mock_hash.c. It is full
 * while there is a file of that name. To fault just after a batch, it makes one up.
 */
#include "mock_gpu.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "engine/gpu/gpu.h"
#include "engine/gpu/known_answers.h"
#include "engine/runtime/stall.h"
#include "stages.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define MEMORY_BYTES ((int64_t) 1 << 30)

static _Atomic bool ready;
static _Atomic bool trapped;
static _Atomic bool broken;
static _Atomic bool hung;
static GjGpuCheck check;

static bool
is_full(void)
{
	return access("full", F_OK) == 0;
}

void
trap_gpu(void)
{
	trapped = true;
}

void
hang_gpu(void)
{
	hung = true;
}

bool
is_mock(void)
{
	return true;
}

bool
gj_gpu_is_built_in(void)
{
	return true;
}

bool
gj_gpu_start(GjDeviceInfo *info)
{
	static const GjDeviceInfo usable = {GJ_DEVICE_GPU, true, 1, 80, MEMORY_BYTES, "mock", ""};
	static const GjDeviceInfo faulted = {GJ_DEVICE_GPU, .reason = "The mock has faulted."};
	static const GjDeviceInfo full = {GJ_DEVICE_GPU, .reason = "The mock is out of memory."};
	static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&starting);
	if (!is_full() && check.fitness == GJ_FITNESS_UNKNOWN)
		check = gj_check_gpu();
	ready = check.fitness == GJ_FITNESS_FIT;
	*info = broken ? faulted : ready ? usable : full;
	if (!broken && check.fitness != GJ_FITNESS_UNKNOWN)
		memcpy(info->reason, check.reason, sizeof(info->reason));
	pthread_mutex_unlock(&starting);
	return info->usable;
}

bool
gj_gpu_leaves_out(GjTechnique technique)
{
	return (check.left_out >> technique & 1) != 0;
}

int
gj_gpu_list(GjDeviceInfo *list, int room)
{
	gj_gpu_start(list);
	return 1;
}

bool
gj_gpu_ready(void)
{
	return ready && !broken;
}

bool
gj_gpu_broken(void)
{
	return broken;
}

int
gj_gpu_count(void)
{
	return check.fitness != GJ_FITNESS_UNFIT;
}

int64_t
gj_gpu_free_bytes(int number)
{
	return is_full() ? 0 : MEMORY_BYTES;
}

bool
mock_works(GjRun *run)
{
	GjDeviceCall call;

	gj_device_call_begin(&call, false);
	while (hung)
		pause();
	gj_device_call_end(&call);
	if (trapped)
	{
		broken = true;
		gj_run_fail(run, GJ_ERROR_GPU, "The mock reported a trap.");
	}
	else if (is_full())
		gj_run_fail(run, GJ_ERROR_DEVICE_MEMORY, "The mock has no device memory free.");
	return !gj_run_stopped(run);
}

static bool
enter(GjRun *run, GjPhase phase)
{
	gj_run_phase(run, phase);
	return mock_works(run);
}

GjGpuIndex *
gj_gpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan, const GjPlan *rest_plan)
{
	return enter(run, GJ_PHASE_UPLOAD) && enter(run, GJ_PHASE_BUILD) ? (GjGpuIndex *) run : NULL;
}

void
gj_gpu_probe(GjRun *run, GjGpuIndex *index, const GjJoin *join)
{
	GjBuffer *batch;

	if (!enter(run, GJ_PHASE_MATCH) || access("trap-publish", F_OK) != 0 ||
		(batch = gj_run_acquire(run)) == NULL)
		return;
	memset(batch->memory, 0, gj_result_bytes(join->kind));
	gj_run_publish(run, batch, 1);
	mock_works(run);
}

void
gj_gpu_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join, GjBacklog *backlog)
{
	gj_gpu_probe(run, index, join);
}
