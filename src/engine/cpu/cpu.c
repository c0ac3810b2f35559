/*
 * cpu.c
 *		Builds the index, and puts the rows of a probe in an order that suits it.
 *
 * epsilon.c and nearest.c do the matching.
 */
#include "engine/cpu/cpu.h"

#include <assert.h>
#include <stdio.h>

#include "engine/cpu/method.h"
#include "engine/cpu/projected.h"

/* Images may always take this much, and otherwise as much as the input. */
#define MIN_IMAGE_BYTES ((int64_t) 16 << 20)

/*
 * How many build rows get their images at a time. Images can be wider than the input, and then each
 * probe makes them in portions. A kNN join keeps them all, or it would need a heap for every probe
 * row at once.
 */
static int64_t
choose_portion_rows(const GjFrame *frame)
{
	int64_t count = frame->join->build.count;
	int64_t budget = gj_most(count * (int64_t) frame->join->stride / 8 * 9, MIN_IMAGE_BYTES);
	int64_t portions = ((int64_t) gj_panels_bytes(frame, count) - 1) / budget + 1;

	if (frame->join->kind == GJ_JOB_NEAREST)
		return count;
	return ((count - 1) / portions / GJ_LINE_BYTES + 1) * GJ_LINE_BYTES;
}

static void
copy_keys(void *context, int thread, int64_t begin, int64_t end)
{
	GjCpuIndex *index = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
		index->keys[row] = gj_record_key(index->frame.join, index->order->records[row]);
}

/* A leaf's records lie anywhere, so a search would wait for each one just to read its key. */
static bool
gather_keys(GjRun *run, GjCpuIndex *index)
{
	const GjJoin *join = index->frame.join;

	if (!index->frame.packets || join->relation == GJ_RELATION_ANY ||
		(join->key_offset == 0 && join->probe.chunks == join->build.chunks))
		return true;
	index->keys = gj_run_alloc(run, join->build.count * sizeof(int64_t));
	return index->keys != NULL && gj_parallel_for(run, join->threads, join->build.count,
												  gj_rows_per_piece(join), copy_keys, index);
}

GjCpuIndex *
gj_cpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan)
{
	const GjCpuMethod *method = gj_cpu_method(plan->method);
	GjCpuIndex *index = gj_run_alloc(run, sizeof(GjCpuIndex));
	const GjFrame *frame;

	assert(join->build.count > 0);
	if (index == NULL)
		return NULL;
	gj_run_phase(run, GJ_PHASE_BUILD);
	*index = (GjCpuIndex){.frame = gj_frame(join, plan)};
	frame = &index->frame;
	index->portion_rows = choose_portion_rows(frame);
	index->order = gj_order_rows(run, join, plan, NULL);
	if (index->order == NULL || !gj_order_project(run, join, plan, index->order) ||
		(method->build != NULL && !method->build(run, index)))
		return NULL;
	if (index->portion_rows >= join->build.count)
	{
		index->panels.end = join->build.count;
		index->panels.slots = gj_run_alloc(run, gj_panels_bytes(frame, join->build.count));
		if (index->panels.slots == NULL ||
			!gj_panels_fill(run, frame, index->order, &index->panels))
			return NULL;
	}
	gj_run_free(run, index->order->images);
	index->order->images = NULL;
	return gather_keys(run, index) ? index : NULL;
}

/* The sort key of a kNN probe row: the first row of the tree node at which its search starts. */
static void
locate_homes(const void *context, const GjPoint *points, GjSortItem *items, int count)
{
	const GjCpuIndex *index = context;
	GjWalker walkers[GJ_LOCATED_ROWS];

	for (int i = 0; i < count; i++)
	{
		walkers[i].node = gj_tree_root(index->order, (int64_t) items[i].key);
		gj_image_axes(&index->frame, &points[i], walkers[i].image);
	}
	gj_tree_walk_home(&index->tree, walkers, count, GJ_LEAF_ROWS / 2);
	for (int i = 0; i < count; i++)
		items[i].minor = (uint32_t) walkers[i].node.begin;
}

static GjOrder *
order_probe(const GjCpuProbe *cpu_probe)
{
	const GjFrame *frame = &cpu_probe->frame;
	const GjJoin *join = frame->join;
	const GjCpuIndex *index = cpu_probe->index;
	bool by_home = join->kind == GJ_JOB_NEAREST && frame->box_axes > 0;
	GjGuide guide = {index->order, by_home ? locate_homes : NULL, index};
	GjOrder *order;

	if (join->symmetric || (join->picks == NULL && join->probe.chunks == join->build.chunks &&
							join->probe.count == join->build.count))
		return index->order;
	order = gj_order_rows(cpu_probe->run, join, frame->plan, &guide);
	if (order != NULL && gj_order_project(cpu_probe->run, join, frame->plan, order) &&
		frame->box_axes > 0 && !by_home)
		gj_tree_build(cpu_probe->run, frame, order, NULL);
	return order;
}

void
gj_cpu_probe(GjRun *run, const GjCpuIndex *index, const GjJoin *join)
{
	GjCpuProbe cpu_probe = {
		.run = run,
		.index = index,
		.method = gj_cpu_method(index->frame.plan->method),
		.frame = index->frame,
		.kernels = gj_kernels(&index->frame),
		.orders = {.build = index->order},
		.panels = index->panels,
	};
	char filter[GJ_NAME_BYTES];
	char axes[GJ_NAME_BYTES / 2] = "";

	if (gj_probe_count(join) == 0)
		return;
	cpu_probe.frame.join = join;
	if (cpu_probe.frame.plan->projection != NULL)
		snprintf(axes, sizeof(axes), " of %d projected axes", cpu_probe.frame.axes);
	snprintf(filter, sizeof(filter), "%s%s (%s)", gj_frame_arithmetic(&cpu_probe.frame), axes,
			 cpu_probe.kernels.name);
	gj_run_name_filter(run, filter);

	cpu_probe.orders.probe = order_probe(&cpu_probe);
	if (!gj_run_stopped(run))
	{
		gj_run_phase(run, GJ_PHASE_MATCH);
		if (join->kind == GJ_JOB_NEAREST)
			gj_nearest_probe(&cpu_probe);
		else
			gj_epsilon_probe(&cpu_probe);
	}
	if (cpu_probe.orders.probe != index->order)
		gj_order_free(run, cpu_probe.orders.probe);
}
