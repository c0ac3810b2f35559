/*
 * hybrid.c
 *		Runs a kNN join on the GPU and the CPU at once. join/backlog.c deals out the rows.
 */
#include "engine/match/hybrid.h"

#include <assert.h>
#include <pthread.h>

#include "engine/cpu/cpu.h"
#include "engine/runtime/run_control.h"

typedef struct Helper
{
	GjRun *run;
	const GjJoin *join;
	const GjPlan *plan;
	GjBacklog *backlog;
} Helper;

static void *
help(void *argument)
{
	const Helper *helper = argument;
	GjJoin join = *helper->join;
	const GjCpuIndex *tree = gj_cpu_build(helper->run, helper->join, helper->plan);

	while (!gj_run_stopped(helper->run))
	{
		GjRowList list = gj_backlog_take(helper->backlog, GJ_TAKER_CPU, INT64_MAX);

		if (list.count == 0)
			break;
		join.picks = list.rows;
		join.pick_count = list.count;
		gj_run_weigh(helper->run, (double) list.count / (double) join.probe.count);
		gj_cpu_probe(helper->run, tree, &join);
		gj_run_count_cpu_rows(helper->run, list.count);
	}
	return NULL;
}

void
gj_hybrid_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join, const GjPlan *tree_plan)
{
	Helper helper = {NULL, join, tree_plan,
					 gj_backlog_create(run, join->probe.count, tree_plan != NULL)};
	pthread_t thread;
	bool helped;

	assert(join->kind == GJ_JOB_NEAREST);
	if (helper.backlog == NULL)
		return;
	helped = tree_plan != NULL && (helper.run = gj_run_branch(run, GJ_BRANCH_HELPER)) != NULL &&
			 pthread_create(&thread, NULL, help, &helper) == 0;

	gj_gpu_nearest(run, index, join, helper.backlog);

	/* The GPU leaves rows only to a CPU that has asked for some. One that has not is too late. */
	if (!gj_backlog_close(helper.backlog) && helped)
		gj_run_cancel(helper.run);
	if (helped)
		pthread_join(thread, NULL);
	if (helper.run != NULL)
		gj_run_destroy(helper.run);
	gj_run_free(run, helper.backlog);
}
