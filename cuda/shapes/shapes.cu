/*
 * shapes.cu
 *		Cuts a probe side into layers that fit beside the index, and gives the rest to the CPU.
 */
#include "cuda/shapes/shapes.cuh"

#include "cuda/shapes/probe.cuh"

namespace gj
{
namespace
{

constexpr int64_t MOST_LAYER_ROWS = 4 << 20;
constexpr double MOST_LAYER_BYTES = 4e9;

/* With less room than this, a probe should fail rather than have the CPU do all its work. */
constexpr double LEAST_LAYER_BYTES = 16 << 10;

class Matcher : public ShapeMatcher
{
  public:
	explicit Matcher(Context &context) : built(context), index(context) {}

	void probe(Context &context) override
	{
		const GjJoin &join = context.join;
		std::vector<uint32_t> left;

		gj_run_name_filter(context.run, "float32 boxes");
		if (join.probe.chunks == join.build.chunks)
			left = match(context, index.layer, 1);
		else
			for (int64_t begin = 0; begin < join.probe.count;)
				begin = match_from(context, begin, left);
		if (!left.empty())
			leave_to_cpu(context, left);
	}

  private:
	/* Returns the rows that are left to the CPU. */
	std::vector<uint32_t> match(Context &context, const Layer &layer, double share) const
	{
		Order order = order_boxes(context, layer, layer.count, nullptr, nullptr);
		ProbeView view = {context.join, index.view(), layer.view(), order.items};

		context.begin_phase(GJ_PHASE_MATCH);
		if (context.join.kind == GJ_JOB_NEAREST)
			return probe_nearest(context, view, share);
		probe_within(context, view, share);
		return {};
	}

	/* Matches a layer of probe rows from begin on, and returns its end. */
	int64_t match_from(Context &whole, int64_t begin, std::vector<uint32_t> &left) const
	{
		GjJoin join = whole.join;
		double bytes = std::clamp(whole.room() / 2.0, LEAST_LAYER_BYTES, MOST_LAYER_BYTES);
		int64_t end =
			begin + gj_probes_that_fit(&join, begin,
									   std::min(begin + MOST_LAYER_ROWS, join.probe.count), bytes);

		if (end == begin)
		{
			left.push_back(begin);
			return begin + 1;
		}
		if (!gj_rows_slice(whole.run, &whole.join.probe, join.stride, begin, end, &join.probe))
			throw Stopped();

		HostMemory held = hold(whole.run, join.probe.chunks);
		Context context(whole, join);

		context.begin_phase(GJ_PHASE_UPLOAD);

		Layer layer(context, join.probe, index.layer.space);

		for (uint32_t row : match(context, layer, double(end - begin) / whole.join.probe.count))
			left.push_back(begin + row);
		return end;
	}

	void leave_to_cpu(Context &context, const std::vector<uint32_t> &rows)
	{
		GjJoin join = context.join;
		std::unique_lock<std::mutex> guard(cpu_lock);

		if (cpu_index == nullptr)
		{
			cpu_index = gj_shapes_build(built.run, &built.join);
			gj_run_pause(built.run);
		}
		if (cpu_index == nullptr)
			throw Stopped();
		guard.unlock();
		join.picks = rows.data();
		join.pick_count = rows.size();
		gj_run_count_cpu_rows(context.run, join.pick_count);
		gj_shapes_probe(context.run, cpu_index, &join);
	}

	const Context &built;
	const ShapeIndex index;
	std::mutex cpu_lock;
	GjShapeIndex *cpu_index = nullptr; /* is built when first needed, in the memory of the run */
};

} // namespace

std::unique_ptr<ShapeMatcher>
build_for_shapes(Context &context)
{
	return std::make_unique<Matcher>(context);
}

} // namespace gj
