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
#include "engine/hybrid.h"
#include "engine/log.h"
#include "engine/plan/plan.h"
#include "engine/run_control.h"

#define GPU_START_SECONDS 0.3

struct GjIndex
{
	GjRun *run; /* a branch that holds the index's memory, this struct included */
	GjJoin join;
	GjPlan plan;
	GjPlan rest_plan; /* for the rows that a kNN grid on the GPU does not suit */
	GjGpuIndex *gpu;
	GjCpuIndex *cpu;
};

/* One try at a join, on one device. */
typedef struct Attempt
{
	const GjSpec *spec;
	const GjSurvey *survey;
	GjDeviceInfo device;
	GjChoice choice;
} Attempt;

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

static bool
has_knn_grid(const GjIndex *index)
{
	return index->join.kind == GJ_JOB_NEAREST && index->plan.method == GJ_METHOD_GRID;
}

static void
build(GjIndex *index, const Attempt *attempt)
{
	const GjSurvey *survey = attempt->survey;
	GjRun *run = index->run;

	if (!gj_plan_make(run, survey, attempt->choice, &index->plan))
		return;
	gj_run_note_plan(run, &attempt->device, index->plan.method, attempt->choice.dims,
					 index->plan.estimated_pairs);
	if (attempt->device.kind == GJ_DEVICE_CPU)
		index->cpu = gj_cpu_build(run, &index->join, &index->plan);
	else if (!has_knn_grid(index) ||
			 gj_plan_make(run, survey, gj_plan_choose(survey, GJ_DEVICE_GPU, GJ_METHOD_DIRECTORY),
						  &index->rest_plan))
		index->gpu = gj_gpu_build(run, &index->join, &index->plan, &index->rest_plan);
}

void
gj_index_probe(GjRun *run, GjIndex *index, const GjJoin *join)
{
	if (index->cpu != NULL)
		gj_cpu_probe(run, index->cpu, join);
	else if (join->kind == GJ_JOB_NEAREST)
		gj_hybrid_nearest(run, index->gpu, join, NULL);
	else
		gj_gpu_probe(run, index->gpu, join);
}

/* Left to itself, a join enlists the CPU only if its tree can be ready before the GPU is done. */
static void
probe_all(GjIndex *index, const Attempt *attempt)
{
	GjChoice tree = gj_plan_choose(attempt->survey, GJ_DEVICE_CPU, GJ_METHOD_GRID);
	GjPlan tree_plan;

	if (index->gpu == NULL || !has_knn_grid(index) ||
		!gj_join_uses(&index->join, GJ_TECHNIQUE_HYBRID) ||
		(attempt->spec->method == GJ_METHOD_AUTO && tree.build_seconds > attempt->choice.seconds))
		gj_index_probe(index->run, index, &index->join);
	else if (gj_plan_make(index->run, attempt->survey, tree, &tree_plan))
		gj_hybrid_nearest(index->run, index->gpu, &index->join, &tree_plan);
}

/* Builds, and probes too if asked. Sets *again if the CPU should take over. */
static GjIndex *
try_device(GjRun *run, const Attempt *attempt, bool probe, bool *again)
{
	GjRun *branch = gj_run_branch(run, GJ_BRANCH_ATTEMPT);
	GjIndex *index = branch != NULL ? gj_run_alloc(branch, sizeof(GjIndex)) : NULL;

	*again = false;
	if (index == NULL)
	{
		if (branch != NULL)
			gj_run_destroy(branch);
		return NULL;
	}
	*index = (GjIndex){.run = branch, .join = *attempt->survey->join};
	if (attempt->spec->device != GJ_DEVICE_AUTO)
		gj_run_settle(branch);
	build(index, attempt);
	if (probe && !gj_run_stopped(branch))
		probe_all(index, attempt);
	*again = attempt->spec->device == GJ_DEVICE_AUTO && gj_run_settle(branch);
	if (!gj_run_stopped(branch))
		return index;
	gj_index_free(index);
	return NULL;
}

static GjIndex *
plan_and_try(GjRun *run, const GjSpec *spec, const GjJoin *join, bool probe)
{
	GjSurvey survey;
	Attempt on_cpu = {spec, &survey, *gj_host(), {0}};
	Attempt on_gpu = on_cpu;
	GjIndex *index;
	bool again;

	gj_run_phase(run, GJ_PHASE_PLAN);
	if (!gj_survey(run, join, &survey))
		return NULL;
	on_cpu.choice = gj_plan_choose(&survey, GJ_DEVICE_CPU, spec->method);
	on_gpu.choice = gj_plan_choose(&survey, GJ_DEVICE_GPU, spec->method);

	if (spec->device == GJ_DEVICE_GPU && !gj_gpu_start(&on_gpu.device))
	{
		gj_run_fail(run, GJ_ERROR_NO_GPU, "%s", on_gpu.device.reason);
		return NULL;
	}
	if (spec->device == GJ_DEVICE_GPU ||
		(spec->device == GJ_DEVICE_AUTO &&
		 gpu_pays(on_cpu.choice.seconds - on_gpu.choice.seconds) && gj_gpu_start(&on_gpu.device)))
	{
		index = try_device(run, &on_gpu, probe, &again);
		if (!again)
			return index;
		gj_log("a join moved to the CPU: %s", gj_run_stats(run).fallback);
	}
	return try_device(run, &on_cpu, probe, &again);
}

GjIndex *
gj_index_build(GjRun *run, const GjSpec *spec, const GjJoin *join)
{
	return plan_and_try(run, spec, join, false);
}

void
gj_index_free(GjIndex *index)
{
	if (index == NULL)
		return;
	gj_gpu_free(index->gpu);
	gj_run_destroy(index->run);
}

void
gj_match_nothing(GjRun *run, const GjSpec *spec)
{
	GjDeviceInfo gpu;

	gj_run_note_plan(run, spec->device == GJ_DEVICE_GPU && gj_gpu_start(&gpu) ? &gpu : gj_host(),
					 spec->method == GJ_METHOD_AUTO ? GJ_METHOD_SCAN : spec->method, 0, 0);
}

void
gj_match(GjRun *run, const GjSpec *spec, const GjJoin *join)
{
	GjJoin whole = *join;

	whole.expected_probe_rows = (double) join->probe.count;
	if (join->build.count == 0 || join->probe.count == 0)
		gj_match_nothing(run, spec);
	else
		gj_index_free(plan_and_try(run, spec, &whole, true));
}

void
gj_match_into(GjRun *run, const GjSpec *spec, const GjJoin *join, GjBatchSink sink, void *context)
{
	GjRun *step = gj_run_collect(run, gj_result_bytes(join->kind), sink, context);

	if (step == NULL)
		return;
	gj_match(step, spec, join);
	gj_run_destroy(step);
}
