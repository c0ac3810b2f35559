/*
 * cpu.c
 *		Builds the index, and puts the rows of a probe in an order that suits it.
 *
 * epsilon.c does the matching.
 */
#include "engine/cpu/cpu.h"

#include <stdio.h>

#include "engine/cpu/epsilon.h"

/* Images may always take this much, and otherwise as much as the input. */
#define MIN_IMAGE_BYTES ((int64_t) 16 << 20)

/* Images can be wider than the input, and then each probe makes them a slab at a time. */
static int64_t
choose_slab_rows(const GjFrame *frame)
{
	int64_t count = frame->join->build.count;
	int64_t budget = gj_most(count * (int64_t) frame->join->stride / 8 * 9, MIN_IMAGE_BYTES);
	int64_t slabs = ((int64_t) gj_panels_bytes(frame, count) - 1) / budget + 1;

	return ((count - 1) / slabs / GJ_LINE_BYTES + 1) * GJ_LINE_BYTES;
}

GjCpuIndex *
gj_cpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan)
{
	static const GjGrid no_grid = {.sort_axis = -1};
	GjCpuIndex *index = gj_run_alloc(run, sizeof(GjCpuIndex));
	const GjFrame *frame;

	if (index == NULL)
		return NULL;
	gj_run_phase(run, GJ_PHASE_BUILD);
	*index = (GjCpuIndex){.frame = gj_frame(join, plan)};
	frame = &index->frame;
	index->grid = plan->method == GJ_METHOD_GRID ? &plan->grid : &no_grid;
	index->slab_rows = choose_slab_rows(frame);
	index->order = gj_order_rows(run, join, plan, index->grid, NULL);
	if (index->order == NULL ||
		(frame->box_axes > 0 && !gj_tree_build(run, frame, index->order, &index->tree)))
		return NULL;
	if (index->slab_rows < join->build.count)
		return index;

	index->panels.end = join->build.count;
	index->panels.slots = gj_run_alloc(run, gj_panels_bytes(frame, join->build.count));
	if (index->panels.slots == NULL || !gj_panels_fill(run, frame, index->order, &index->panels))
		return NULL;
	return index;
}

static GjOrder *
order_probe(const GjMatcher *matcher)
{
	const GjFrame *frame = &matcher->frame;
	const GjJoin *join = frame->join;
	const GjCpuIndex *index = matcher->index;
	GjOrder *order;

	if (join->symmetric || (join->picks == NULL && join->probe.chunks == join->build.chunks &&
							join->probe.count == join->build.count))
		return index->order;
	order = gj_order_rows(matcher->run, join, frame->plan, index->grid, index->order);
	if (order != NULL && frame->box_axes > 0)
		gj_tree_build(matcher->run, frame, order, NULL);
	return order;
}

void
gj_cpu_probe(GjRun *run, const GjCpuIndex *index, const GjJoin *join)
{
	GjMatcher matcher = {
		.run = run,
		.index = index,
		.frame = index->frame,
		.kernels = gj_kernels(&index->frame),
		.orders = {.build = index->order},
		.panels = index->panels,
	};
	char filter[GJ_NAME_BYTES];

	if (gj_probe_count(join) == 0)
		return;
	matcher.frame.join = join;
	snprintf(filter, sizeof(filter), "%s (%s)", gj_frame_arithmetic(&matcher.frame),
			 matcher.kernels.name);
	gj_run_name_filter(run, filter);

	matcher.orders.probe = order_probe(&matcher);
	if (!gj_run_stopped(run))
	{
		gj_run_phase(run, GJ_PHASE_MATCH);
		gj_epsilon_probe(&matcher);
	}
	if (matcher.orders.probe != index->order)
		gj_order_free(run, matcher.orders.probe);
}

void
gj_cpu_join(GjRun *run, const GjJoin *join, const GjPlan *plan)
{
	const GjCpuIndex *index = gj_cpu_build(run, join, plan);

	if (index != NULL)
		gj_cpu_probe(run, index, join);
}
