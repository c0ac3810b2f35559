/*
 * match.c
 *		Chooses between the GPU and the CPU, and moves a join to the CPU if the GPU fails it early.
 *
 * plan/ chooses how a device would do the join, and says what that would cost.
 */
#include "engine/match.h"

#include <stdatomic.h>

#include "cuda/gpu.h"
#include "engine/cpu/cpu.h"
#include "engine/host.h"
#include "engine/log.h"
#include "engine/plan/plan.h"
#include "engine/run_control.h"

#define GPU_START_SECONDS 0.3

/*
 * Whether to use the GPU for a join that it would finish so many seconds sooner. Starting it is
 * put off until the joins that went without have lost as much time as starting it takes.
 */
static bool
gpu_pays(double saving)
{
	static _Atomic double forgone;

	if (saving <= 0)
		return false;
	if (gj_gpu_ready())
		return true;
	forgone = forgone + saving;
	return forgone >= GPU_START_SECONDS;
}

static void
run_on(GjRun *run, const GjDeviceInfo *device, const GjSurvey *survey, GjChoice choice)
{
	GjPlan plan;

	if (!gj_plan_make(run, survey, choice, &plan))
		return;
	gj_run_note_plan(run, device, plan.method, choice.dims, plan.estimated_pairs);
	if (device->kind == GJ_DEVICE_GPU)
		gj_gpu_join(run, survey->join, &plan);
	else
		gj_cpu_join(run, survey->join, &plan);
}

void
gj_match(GjRun *run, const GjSpec *spec, const GjJoin *join)
{
	GjSurvey survey;
	GjChoice on_cpu;
	GjChoice on_gpu;
	GjDeviceInfo gpu;

	if (join->build.count == 0 || join->probe.count == 0)
	{
		/* Nothing runs, but EXPLAIN still names a device and a method. */
		gj_run_note_plan(run,
						 spec->device == GJ_DEVICE_GPU && gj_gpu_start(&gpu) ? &gpu : gj_host(),
						 spec->method == GJ_METHOD_AUTO ? GJ_METHOD_SCAN : spec->method, 0, 0);
		return;
	}
	gj_run_phase(run, GJ_PHASE_PLAN);
	if (!gj_survey(run, join, &survey))
		return;
	on_cpu = gj_plan_choose(&survey, GJ_DEVICE_CPU, spec->method);
	on_gpu = gj_plan_choose(&survey, GJ_DEVICE_GPU, spec->method);

	if (spec->device == GJ_DEVICE_GPU)
	{
		if (gj_gpu_start(&gpu))
			run_on(run, &gpu, &survey, on_gpu);
		else
			gj_run_fail(run, GJ_ERROR_NO_GPU, "%s", gpu.reason);
		return;
	}
	if (spec->device == GJ_DEVICE_AUTO && gpu_pays(on_cpu.seconds - on_gpu.seconds) &&
		gj_gpu_start(&gpu))
	{
		run_on(run, &gpu, &survey, on_gpu);
		if (!gj_run_recover(run))
			return;
		gj_log("a join moved to the CPU: %s", gj_run_stats(run).fallback);
	}
	run_on(run, gj_host(), &survey, on_cpu);
}
