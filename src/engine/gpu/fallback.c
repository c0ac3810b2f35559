/*
 * fallback.c
 *		Decides whether a failure of the GPU is the job's, or only a reason to use the CPU.
 */
#include "engine/gpu/fallback.h"

#include "common/gpu_marks.h"
#include "engine/gpu/gpu.h"
#include "engine/gpu/gpu_search.h"
#include "engine/runtime/log.h"

static void
log_move(GjRun *run)
{
	gj_warn("a join moved to the CPU: %s", gj_run_stats(run).fallback);
}

bool
gj_fallback_start_gpu(GjRun *run, const GjSpec *spec, GjDeviceInfo *device)
{
	if (gj_open_gpu(spec->device, device))
		return true;
	if (spec->device == GJ_DEVICE_GPU)
		gj_run_fail(run, gj_unusable_gpu_status(device), "%s", device->reason);
	else if (gj_gpu_count() > 0 || gj_gpu_is_marked_hung())
	{
		gj_run_note_fallback(run, device->reason);
		log_move(run);
	}
	return false;
}

void
gj_fallback_pass_failure(GjRun *from, GjRun *to)
{
	GjError error;

	if (gj_run_failed(from, &error) && !gj_run_stopped(to))
		gj_run_fail(to, error.status, "%s", error.detail);
}

bool
gj_fallback_settle(GjRun *run, GjRun *attempt, bool allowed)
{
	if (allowed && gj_run_settle(attempt))
	{
		log_move(run);
		return true;
	}
	gj_fallback_pass_failure(attempt, run);
	return false;
}

void
gj_fallback_step(GjRun *run, GjSpec *spec, void (*step)(GjRun *run, void *context), void *context)
{
	GjRun *attempt = gj_run_branch(run, GJ_BRANCH_ATTEMPT);
	bool again;

	if (attempt == NULL)
		return;
	step(attempt, context);
	again = gj_fallback_settle(run, attempt, spec->device == GJ_DEVICE_AUTO);
	gj_run_destroy(attempt);
	if (!again)
		return;
	spec->device = GJ_DEVICE_CPU;
	step(run, context);
}
