/*
 * join.cu
 *		A join on the GPU from end to end: upload, build, and a pipeline of slices.
 *
 * A slice is a filter kernel, the recheck of its candidates, and the copy of its matches to the
 * host. Each lane has a stream and buffers for one slice, so that one lane's copy, or its wait for
 * a consumer, overlaps the kernels of the others.
 */
#include <new>
#include <vector>

#include "cuda/recheck.cuh"

namespace gj
{
namespace
{

constexpr uint32_t MAX_CAPACITY = 4 << 20;

/* Below this, a slice's launches would take longer than its work if the estimate were too low. */
constexpr uint32_t USEFUL_CAPACITY = 256 << 10;

struct Lane
{
	Lane(Context &context, uint32_t capacity)
		: candidates(context, capacity),
		  matches(context, size_t(capacity) * matches_per_pair(context.join)), tally(context, 1)
	{
	}

	Array<Candidate> candidates;
	Array<GjMatch> matches;
	Array<Tally> tally;
	Stream stream;
	bool busy = false;
};

/* The estimate only sizes the buffers: a slice that fills one stops, and the next goes on. */
uint32_t
choose_capacity(const Context &context, const Filter &filter)
{
	size_t bytes = sizeof(Candidate) + matches_per_pair(context.join) * sizeof(GjMatch);
	double lanes = lane_count(context);
	double wanted = std::max<double>(2 * context.plan.estimated_pairs / lanes, USEFUL_CAPACITY);

	wanted = std::min({wanted, double(MAX_CAPACITY), 32.0 * gj_run_batch_rows(context.run),
					   context.room() / 2 / lanes / bytes});
	return std::max(uint32_t(wanted), filter.least_capacity());
}

template <typename Row>
void
publish(const Context &context, const Stream &stream, const Row *rows, size_t count)
{
	for (size_t done = 0, batch; done < count; done += batch)
	{
		GjBuffer *buffer = gj_run_acquire(context.run);
		cudaError_t error;

		if (buffer == nullptr)
			throw Stopped();
		batch = std::min<size_t>(count - done, gj_run_batch_rows(context.run));
		gj_gpu_pin(buffer);
		error = cudaMemcpyAsync(buffer->memory, rows + done, batch * sizeof(Row),
								cudaMemcpyDeviceToHost, stream);
		if (error == cudaSuccess)
			error = cudaStreamSynchronize(stream);
		gj_run_publish(context.run, buffer, error == cudaSuccess ? batch : 0);
		check(error, "copying a batch");
	}
}

class Pipeline
{
  public:
	Pipeline(Context &context, const Sides<Table> &tables, Filter &filter, uint32_t *counts)
		: context(context), tables(tables), filter(filter), counts(counts),
		  capacity(choose_capacity(context, filter))
	{
		for (int lane = 0; lane < lane_count(context); lane++)
			lanes.push_back(std::make_unique<Lane>(context, capacity));
	}

	void run()
	{
		context.begin_phase(GJ_PHASE_MATCH);
		for (bool busy = true; busy;)
		{
			busy = false;
			for (size_t lane = 0; lane < lanes.size(); lane++)
			{
				if (lanes[lane]->busy)
					finish_slice(lane);
				context.stop_if_asked();
				busy |= lanes[lane]->busy = start_slice(lane);
			}
		}
	}

  private:
	bool start_slice(int index)
	{
		const Lane &lane = *lanes[index];
		Findings findings = {lane.candidates, capacity, lane.tally, counts};

		GJ_CUDA(cudaMemsetAsync(lane.tally, 0, sizeof(Tally), lane.stream));
		if (!filter.start(index, lane.stream, findings))
			return false;
		recheck(context, lane.stream, tables, findings, lane.matches);
		return true;
	}

	void finish_slice(int index)
	{
		const Lane &lane = *lanes[index];
		Tally tally = lane.stream.read(lane.tally.data());

		filter.finish(index, tally, capacity);
		gj_run_count(context.run, tally.looked_at, tally.rechecks, tally.matches);
		if (tally.reserved > capacity)
			gj_run_count_suspension(context.run);
		publish(context, lane.stream, lane.matches.data(), tally.matches);
	}

	Context &context;
	const Sides<Table> &tables;
	Filter &filter;
	uint32_t *const counts;
	const uint32_t capacity;
	std::vector<std::unique_ptr<Lane>> lanes;
};

void
join_within_eps(Context &context, const Sides<Table> &tables)
{
	bool counting = context.join.kind == GJ_JOB_COUNTS;
	auto counts = Array<uint32_t>::zeros(context, counting ? context.join.probe.count : 0);
	auto filter = context.plan.method == GJ_METHOD_GRID ? make_grid_filter(context, tables)
														: make_tile_filter(context, tables);

	Pipeline(context, tables, *filter, counts).run();
	if (counting)
	{
		Array<GjCount> result = label_counts(context, *tables.probe, counts);

		publish(context, context.stream, result.data(), result.size());
	}
}

} // namespace
} // namespace gj

void
gj_gpu_join(GjRun *run, const GjJoin *join, const GjPlan *plan)
{
	try
	{
		gj::Context context(run, *join, *plan);

		context.begin_phase(GJ_PHASE_UPLOAD);

		gj::Sides<gj::Table> tables = gj::upload(context);

		context.begin_phase(GJ_PHASE_BUILD);
		gj::join_within_eps(context, tables);
	}
	catch (const gj::Stopped &)
	{
	}
	catch (const gj::CudaFailure &failure)
	{
		gj_run_fail(run, GJ_ERROR_GPU, "CUDA reported \"%s\" from %.*s.",
					cudaGetErrorString(failure.error), int(strcspn(failure.call, "(")),
					failure.call);
		gj::inspect_after_failure();
	}
	catch (const std::bad_alloc &)
	{
		gj_run_fail(run, GJ_ERROR_HOST_MEMORY, "The system refused a small request.");
	}
}
