/*
 * match.c
 *		Chooses between the GPU and the CPU, and tries again in another way if the GPU fails early.
 *
 * plan/ chooses how a device would do the join, and split/ how it would be cut up. Both say what
 * that would cost.
 */
#include "engine/match/match.h"

#include <assert.h>
#include <stdatomic.h>

#include "engine/gpu/fallback.h"
#include "engine/gpu/gpu.h"
#include "engine/match/device_index.h"
#include "engine/match/split/split.h"
#include "engine/plan/method.h"
#include "engine/runtime/host.h"

#define GPU_START_SECONDS 0.3

/*
 * Unless its method is forced, a kNN join on the GPU enlists the CPU only if building the CPU's
 * tree takes at most this share of the GPU's time. That takes cores from the backends.
 */
#define TREE_SHARE 0.25

struct GjIndex
{
	GjRun *run; /* an attempt that holds the index's memory, this struct included */
	GjLayout layout;
	bool movable; /* the CPU may take over if the GPU fails */

	/* Either each device has a copy, or each probe builds the partitions again. */
	GjDeviceIndex *copies[GJ_MAX_DEVICES];
	atomic_uint probes;
	pthread_mutex_t turn;
};

/* One try at a join, on one kind of device. */
typedef struct Attempt
{
	const GjSpec *spec;
	const GjEstimates *estimates;
	GjDeviceInfo device;
	GjChoice choice;
	GjLayout layout;
} Attempt;

/* Starting the GPU is put off until the joins that went without have lost as much as that takes. */
bool
gj_gpu_pays(double saving)
{
	static _Atomic double forgone;

	if (saving <= 0)
		return false;
	if (gj_gpu_ready() || gj_gpu_broken())
		return true;
	forgone = forgone + saving;
	if (forgone < GPU_START_SECONDS)
		return false;

	/* A start that fails, because the device is full, takes as long. */
	forgone = 0;
	return true;
}

static void
build_copies(GjIndex *index, const GjEstimates *estimates)
{
	const GjLayout *layout = &index->layout;

	for (int device = 0; device < layout->devices && !gj_run_stopped(index->run); device++)
		index->copies[device] =
			gj_device_index_build(index->run, estimates, layout->choice, layout->gpus[device]);
}

static void
probe_some(GjRun *run, GjIndex *index, const GjJoin *join)
{
	if (index->layout.batch_rows > 0)
		gj_split_match_in_turn(run, join, &index->layout, &index->turn);
	else
	{
		unsigned number = index->probes++;
		unsigned devices = index->layout.devices;

		gj_run_note_layout(run, (int) (number < devices ? number + 1 : devices), 1);
		gj_device_index_probe(run, index->copies[number % devices], join);
	}
}

GjOutcome
gj_index_probe(GjRun *run, GjIndex *index, const GjJoin *join)
{
	bool itself = join->probe.chunks == join->build.chunks;
	GjOutcome outcome = GJ_OUTCOME_DONE;
	GjRun *attempt;

	/* Partitions would hold back the whole result, and one probe would use only one device. */
	if (itself && (index->layout.batch_rows > 0 || index->layout.devices > 1))
		return GJ_OUTCOME_DECLINED;
	if ((attempt = gj_run_branch(run, GJ_BRANCH_ATTEMPT)) == NULL)
		return GJ_OUTCOME_DONE;
	probe_some(attempt, index, join);
	gj_fallback_pass_failure(index->run, attempt);
	if (itself && gj_run_outgrew(attempt))
		outcome = GJ_OUTCOME_DECLINED;
	else if (gj_fallback_settle(run, attempt, index->movable))
		outcome = GJ_OUTCOME_MOVE;
	gj_run_destroy(attempt);
	return outcome;
}

static void
probe_all(GjIndex *index, const Attempt *attempt)
{
	if (index->layout.batch_rows > 0)
		gj_split_match(index->run, attempt->estimates->join, &index->layout);
	else
		gj_device_index_probe_all(index->copies[0], attempt->estimates,
								  attempt->spec->method == GJ_METHOD_AUTO
									  ? TREE_SHARE * attempt->choice.seconds
									  : INFINITY);
}

/* Builds an index, and probes it if probe is set. An index whose run has failed is returned too. */
static GjIndex *
try_layout(GjRun *run, const Attempt *attempt, bool probe)
{
	GjRun *branch = gj_run_branch(run, GJ_BRANCH_ATTEMPT);
	GjIndex *index = branch != NULL ? gj_run_alloc(branch, sizeof(GjIndex)) : NULL;

	if (index == NULL)
	{
		if (branch != NULL)
			gj_run_destroy(branch);
		return NULL;
	}
	assert(attempt->layout.devices <= GJ_MAX_DEVICES && attempt->layout.partitions > 0);
	*index = (GjIndex){branch, attempt->layout, attempt->spec->device == GJ_DEVICE_AUTO,
					   .turn = PTHREAD_MUTEX_INITIALIZER};
	gj_run_note_plan(run, &attempt->device, attempt->choice.method, attempt->choice.dims,
					 gj_plan_estimate(attempt->estimates));
	gj_run_note_layout(run, 1, index->layout.partitions);
	if (index->layout.batch_rows == 0)
		build_copies(index, attempt->estimates);
	if (probe && !gj_run_stopped(branch))
		probe_all(index, attempt);
	return index;
}

/*
 * Tries ever smaller layouts until one fits. On failure, sets *again if the CPU should take over.
 */
static GjIndex *
try_device(GjRun *run, Attempt *attempt, bool probe, bool *again)
{
	const GjSpec *spec = attempt->spec;
	GjIndex *index;

	*again = false;
	while ((index = try_layout(run, attempt, probe)) != NULL && gj_run_outgrew(index->run) &&
		   gj_layout_halve(&attempt->layout, spec, attempt->estimates, attempt->choice))
		gj_index_free(index);
	if (index == NULL || !gj_run_stopped(index->run))
		return index;
	*again = gj_fallback_settle(run, index->run, index->movable);
	gj_index_free(index);
	return NULL;
}

/* Whether the join should be tried on the GPU. If it must be and cannot, the run fails. */
static bool
choose_gpu(GjRun *run, Attempt *on_gpu, double cpu_seconds)
{
	const GjSpec *spec = on_gpu->spec;
	bool forced = spec->device == GJ_DEVICE_GPU;

	if (spec->device == GJ_DEVICE_CPU ||
		!(forced || gj_gpu_pays(cpu_seconds - on_gpu->choice.seconds)) ||
		!gj_fallback_start_gpu(run, spec, &on_gpu->device))
		return false;

	/* Opening the GPU has shown its rates, and may have ruled out the first choice's filter. */
	gj_plan_for_gpu(gj_gpu_rates());
	if (gj_gpu_leaves_out(GJ_TECHNIQUE_PRODUCT_FILTER))
		gj_plan_without_gpu_products();
	on_gpu->choice = gj_plan_choose(on_gpu->estimates, GJ_DEVICE_GPU, spec->method);
	gj_plan_sketch(run, on_gpu->estimates, &on_gpu->choice);
	on_gpu->layout =
		gj_layout(spec, on_gpu->estimates, on_gpu->choice, on_gpu->device.memory_bytes);
	return forced || on_gpu->layout.choice.seconds < cpu_seconds;
}

static GjIndex *
plan_and_try(GjRun *run, const GjSpec *spec, const GjJoin *join, bool probe)
{
	GjEstimates estimates;
	Attempt on_cpu = {spec, &estimates, .device = *gj_host()};
	Attempt on_gpu = on_cpu;
	GjIndex *index;
	bool again;

	gj_run_phase(run, GJ_PHASE_PLAN);
	if (!gj_sample_join(run, join, &estimates))
		return NULL;
	on_cpu.choice = gj_plan_choose(&estimates, GJ_DEVICE_CPU, spec->method);
	on_gpu.choice = gj_plan_choose(&estimates, GJ_DEVICE_GPU, spec->method);

	if (choose_gpu(run, &on_gpu, on_cpu.choice.seconds) && !gj_run_stopped(run))
	{
		index = try_device(run, &on_gpu, probe, &again);
		if (!again)
			return index;
	}
	if (spec->method == GJ_METHOD_AUTO || on_cpu.choice.method == GJ_UNIVERSAL_METHOD)
		gj_plan_projection(run, &estimates, &on_cpu.choice);
	if (gj_run_stopped(run))
		return NULL;
	on_cpu.layout = gj_layout(spec, &estimates, on_cpu.choice, 0);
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
	for (int device = 0; device < index->layout.devices; device++)
		gj_device_index_free(index->copies[device]);
	gj_run_destroy(index->run);
}

void
gj_match_nothing(GjRun *run, const GjSpec *spec)
{
	GjDeviceInfo gpu;

	gj_run_note_plan(run, spec->device == GJ_DEVICE_GPU && gj_gpu_start(&gpu) ? &gpu : gj_host(),
					 spec->method == GJ_METHOD_AUTO ? GJ_UNIVERSAL_METHOD : spec->method, 0, 0);
}

void
gj_match(GjRun *run, const GjSpec *spec, const GjJoin *join)
{
	GjJoin whole = *join;

	whole.expected_probe_rows = (double) join->probe.count;
	if (join->build.count == 0 || join->probe.count == 0)
	{
		gj_match_nothing(run, spec);
		gj_run_advance(run, 1);
	}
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
