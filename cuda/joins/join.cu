/*
 * join.cu
 *		Implements engine/gpu/gpu.h's joins: builds an index, and probes it.
 */
#include <mutex>
#include <new>

#include "cuda/joins/method.cuh"
#include "cuda/joins/nearest/nearest.cuh"
#include "cuda/joins/within.cuh"
#include "cuda/shapes/shapes.cuh"

using namespace gj;

struct GjGpuIndex
{
	GjGpuIndex(GjRun *run, const GjJoin &join, const GjPlan &plan, const GjPlan &rest_plan)
		: context(run, join, plan, bytes_used), rest_context(run, join, rest_plan, bytes_used)
	{
		context.begin_phase(GJ_PHASE_UPLOAD);
		if (gj_join_has_shapes(&join))
			shapes = build_for_shapes(context);
		else
		{
			table.emplace(context);
			context.begin_phase(GJ_PHASE_BUILD);
			index = method_of(context).build(context, *table);
		}
		context.stream.wait();
	}

	/* The index for kNN rows that the first method passes on. It is built when first needed. */
	const Index &rest_index()
	{
		std::lock_guard<std::mutex> guard(rest_lock);

		if (rest == nullptr)
			rest = method_of(rest_context).build(rest_context, *table);
		rest_context.stream.wait();
		return *rest;
	}

	/* A probe side that is the build side is not uploaded again. */
	const Table &probe_table(Context &probe, std::optional<Table> &own) const
	{
		if (probe.join.probe.chunks == probe.join.build.chunks)
			return *table;
		probe.begin_phase(GJ_PHASE_UPLOAD);
		return own.emplace(probe, *table);
	}

	std::atomic<size_t> bytes_used{0};
	Context context;
	Context rest_context;
	std::optional<Table> table;
	std::unique_ptr<Index> index;
	std::mutex rest_lock;
	std::unique_ptr<Index> rest;
	std::unique_ptr<ShapeMatcher> shapes; /* in place of the table and the indexes */
};

GjGpuIndex *
gj_gpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan, const GjPlan *rest_plan)
{
	GjGpuIndex *index = nullptr;

	guarded(run, [&] { index = new GjGpuIndex(run, *join, *plan, *rest_plan); });
	return index;
}

static void
probe_within(GjRun *run, GjGpuIndex &built, const GjJoin &join)
{
	Context context(run, join, built.context.plan, built.bytes_used);
	std::optional<Table> own;
	std::optional<Side> side;

	built.probe_table(context, own);
	context.begin_phase(GJ_PHASE_BUILD);
	if (own)
		side.emplace(context, *own);

	std::unique_ptr<Filter> filter = built.index->filter(context, std::move(side));

	if (join.kind == GJ_JOB_LINKS)
		return_links(context, *filter);
	else if (join.kind == GJ_JOB_COUNTS)
		return_counts(context, *filter);
	else
		return_pairs(context, *filter);
}

static void
probe_shapes(GjRun *run, GjGpuIndex &built, const GjJoin &join)
{
	Context context(run, join, built.context.plan, built.bytes_used);

	built.shapes->probe(context);
}

void
gj_gpu_probe(GjRun *run, GjGpuIndex *index, const GjJoin *join)
{
	guarded(run, [&] { (index->shapes ? probe_shapes : probe_within)(run, *index, *join); });
}

static void
probe_nearest(GjRun *run, GjGpuIndex &built, GjJoin join, GjBacklog *backlog)
{
	join.k = std::min<int64_t>(join.k, built.table->largest_group);

	Context context(run, join, built.context.plan, built.bytes_used);
	Context rest_context(run, join, built.rest_context.plan, built.bytes_used);
	std::optional<Table> own;
	const Table &table = built.probe_table(context, own);
	GjRowList rows;

	context.begin_phase(GJ_PHASE_MATCH);
	while (
		(rows = gj_backlog_take(backlog, GJ_TAKER_GPU_FRESH, nearest_rows_at_once(context))).count >
		0)
		method_of(context).probe_nearest(context, *built.index, table, rows, backlog);
	while ((rows = gj_backlog_take(backlog, GJ_TAKER_GPU_PASSED, nearest_rows_at_once(context)))
			   .count > 0)
		method_of(rest_context)
			.probe_nearest(rest_context, built.rest_index(), table, rows, backlog);
}

void
gj_gpu_nearest(GjRun *run, GjGpuIndex *index, const GjJoin *join, GjBacklog *backlog)
{
	guarded(run, [&] { probe_nearest(run, *index, *join, backlog); });
}

void
gj_gpu_free(GjGpuIndex *index)
{
	if (index != nullptr)
		guarded(index->context.run, use_device);
	delete index;
}
