/*
 * device_index.c
 *		Turns a choice into a plan, and hands it to the matcher of its device.
 */
#include "engine/match/device_index.h"

#include <assert.h>

#include "engine/cpu/cpu.h"
#include "engine/gpu/gpu.h"
#include "engine/match/hybrid.h"
#include "engine/plan/method.h"
#include "engine/runtime/run_control.h"
#include "engine/shapes/shapes.h"

struct GjDeviceIndex
{
	GjRun *run; /* a branch that holds the index's memory, this struct included */
	GjJoin join;
	GjPlan plan;
	GjPlan rest_plan; /* for the kNN rows that the GPU's first method passes on */
	int gpu_number;
	GjGpuIndex *gpu;
	GjCpuIndex *cpu;
	GjShapeIndex *cpu_shapes;
};

/* Whether the index, if it is on a GPU, may pass kNN rows on to other methods. */
static bool
passes_rows_on(const GjDeviceIndex *index)
{
	return index->join.kind == GJ_JOB_NEAREST && !gj_join_has_shapes(&index->join) &&
		   gj_plan_method(index->plan.method)->gpu_rest != GJ_METHOD_AUTO;
}

static void
build_for_shapes(GjDeviceIndex *index, GjDevice device)
{
	if (device == GJ_DEVICE_CPU)
		index->cpu_shapes = gj_shapes_build(index->run, &index->join);
	else
	{
		gj_gpu_select(index->gpu_number);
		index->gpu = gj_gpu_build(index->run, &index->join, &index->plan, &index->rest_plan);
	}
}

static void
build_for_points(GjDeviceIndex *index, const GjEstimates *estimates, GjChoice choice)
{
	GjRun *run = index->run;
	GjMethod rest = gj_plan_method(choice.method)->gpu_rest;

	if (!gj_plan_make(run, estimates, choice, &index->plan))
		return;
	if (choice.device == GJ_DEVICE_CPU)
		index->cpu = gj_cpu_build(run, &index->join, &index->plan);
	else if (!passes_rows_on(index) ||
			 gj_plan_make(run, estimates, gj_plan_choose(estimates, GJ_DEVICE_GPU, rest),
						  &index->rest_plan))
	{
		gj_gpu_select(index->gpu_number);
		index->gpu = gj_gpu_build(run, &index->join, &index->plan, &index->rest_plan);
	}
}

GjDeviceIndex *
gj_device_index_build(GjRun *run, const GjEstimates *estimates, GjChoice choice, int gpu)
{
	GjRun *branch = gj_run_branch(run, GJ_BRANCH_STEP);
	GjDeviceIndex *index = branch != NULL ? gj_run_alloc(branch, sizeof(GjDeviceIndex)) : NULL;

	if (index == NULL)
	{
		if (branch != NULL)
			gj_run_destroy(branch);
		return NULL;
	}
	*index = (GjDeviceIndex){.run = branch, .join = *estimates->join, .gpu_number = gpu};
	if (gj_join_has_shapes(&index->join))
		build_for_shapes(index, choice.device);
	else
		build_for_points(index, estimates, choice);
	if (!gj_run_stopped(branch))
		return index;
	gj_device_index_free(index);
	return NULL;
}

void
gj_device_index_probe(GjRun *run, GjDeviceIndex *index, const GjJoin *join)
{
	assert(join->kind == index->join.kind);
	if (index->cpu != NULL)
	{
		gj_cpu_probe(run, index->cpu, join);
		return;
	}
	if (index->cpu_shapes != NULL)
	{
		gj_shapes_probe(run, index->cpu_shapes, join);
		return;
	}
	gj_gpu_select(index->gpu_number);
	if (join->kind == GJ_JOB_NEAREST && !gj_join_has_shapes(join))
		gj_hybrid_nearest(run, index->gpu, join, NULL);
	else
		gj_gpu_probe(run, index->gpu, join);
}

void
gj_device_index_probe_all(GjDeviceIndex *index, const GjEstimates *estimates, double patience)
{
	if (index->gpu != NULL && passes_rows_on(index) &&
		gj_join_uses(&index->join, GJ_TECHNIQUE_HYBRID))
	{
		GjMethod rest = gj_plan_method(index->plan.method)->cpu_rest;
		GjChoice helper = gj_plan_choose(estimates, GJ_DEVICE_CPU, rest);
		GjPlan plan;

		if (helper.build_seconds <= patience)
		{
			if (gj_plan_make(index->run, estimates, helper, &plan))
				gj_hybrid_nearest(index->run, index->gpu, &index->join, &plan);
			return;
		}
	}
	gj_device_index_probe(index->run, index, &index->join);
}

void
gj_device_index_free(GjDeviceIndex *index)
{
	if (index == NULL)
		return;
	if (index->gpu != NULL)
	{
		gj_gpu_select(index->gpu_number);
		gj_gpu_free(index->gpu);
	}
	gj_run_destroy(index->run);
}
