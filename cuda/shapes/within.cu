/*
 * within.cu
 *		Measures each candidate in a thread of its own, and returns, counts or links the matches.
 */
#include "cuda/pipeline/forest.cuh"
#include "cuda/pipeline/publish.cuh"
#include "cuda/shapes/candidates.cuh"

namespace gj
{
namespace
{

/* A thread spends this in a few milliseconds. A pair that needs more is measured by the CPU. */
constexpr int PAIR_EFFORT = 1 << 16;

struct Progress
{
	uint32_t returned;
	uint32_t given_up;
};

/* What becomes of the matches. */
struct Outlet
{
	uint32_t *counts; /* by probe row, if any match may be counted */
	Forest forest;    /* for links: the build rows, and then the probe rows unless they are those */
	uint32_t first_probe;
	void *results;
	Progress *progress;

	/* For a whole warp. A distance of NaN is no match. */
	__device__ void take(const ProbeView &view, ShapePair pair, double distance) const
	{
		const GjJoin &join = view.join;
		bool is_returned = distance == distance;

		if (is_returned && counts != nullptr &&
			gj_record_is_sure(&join, view.layer.record(pair.probe), distance))
		{
			atomicAdd(&counts[pair.probe], 1u);
			is_returned = false;
		}
		if (is_returned && join.kind == GJ_JOB_LINKS)
			is_returned = forest.unite(first_probe + pair.probe, pair.build);

		uint32_t slot = warp_take_slots(&progress->returned, is_returned);

		if (!is_returned)
			return;

		GjMatch match = {view.layer.id(pair.probe), view.index.layer.id(pair.build), distance};

		if (join.kind == GJ_JOB_LINKS)
			static_cast<GjLink *>(results)[slot] = {match.left_id, match.right_id};
		else
			static_cast<GjMatch *>(results)[slot] = match;
	}
};

void
measure_pairs(cudaStream_t stream, const ProbeView &view, Outlet outlet, const ShapePair *pairs,
			  uint32_t count, GjMeasuredPair *given_up)
{
	walk_each(
		stream, count,
		[=] __device__(uint32_t index, bool is_real)
		{
			ShapePair pair = pairs[is_real ? index : 0];
			double distance = NAN;

			if (is_real && !(view.join.kind == GJ_JOB_LINKS &&
							 outlet.forest.connects(outlet.first_probe + pair.probe, pair.build)))
			{
				GjPointShape point;

				*gj_effort_left() = PAIR_EFFORT;
				distance = view.measure(view.probe(pair.probe, &point), pair.probe, pair.build);
				if (*gj_effort_left() <= 0)
				{
					given_up[atomicAdd(&outlet.progress->given_up, 1u)] = {pair.probe, pair.build};
					distance = NAN;
				}
			}
			outlet.take(view, pair, distance);
		});
}

void
measure_on_cpu(Context &context, const ProbeView &view, Outlet outlet, GjMeasuredPair *pairs,
			   uint32_t count)
{
	std::vector<GjMeasuredPair> copy = download(context.stream, pairs, count);

	if (!gj_shapes_measure(context.run, &context.join, copy.data(), count))
		throw Stopped();
	GJ_CUDA(cudaMemcpyAsync(pairs, copy.data(), count * sizeof(GjMeasuredPair),
							cudaMemcpyHostToDevice, context.stream));
	walk_each(context.stream, count,
			  [=] __device__(uint32_t index, bool is_real)
			  {
				  GjMeasuredPair pair = pairs[is_real ? index : 0];

				  outlet.take(view, {pair.probe, pair.build}, is_real ? pair.distance : NAN);
			  });
}

void
decide_pairs(Context &context, const ProbeView &view, Outlet outlet, const ShapePair *pairs,
			 uint32_t count)
{
	Array<GjMatch> results(context, count);
	Array<GjMeasuredPair> given_up(context, count);
	auto progress = Array<Progress>::zeros(context, 1);

	outlet.results = results;
	outlet.progress = progress;
	measure_pairs(context.stream, view, outlet, pairs, count, given_up);

	Progress done = context.stream.read(outlet.progress);

	if (done.given_up > 0)
	{
		measure_on_cpu(context, view, outlet, given_up, done.given_up);
		gj_run_count_cpu_pairs(context.run, done.given_up);
		done = context.stream.read(outlet.progress);
	}
	gj_run_count(context.run, 0, count, done.returned);
	publish(context, context.stream, results, done.returned);
}

struct Totals
{
	unsigned long long pairs;
	uint32_t rows;
};

/* A join for counts returns every row's. A counted join for pairs leaves out those of 0. */
void
publish_counts(Context &context, LayerView layer, const uint32_t *counts)
{
	bool is_for_counts = context.join.kind == GJ_JOB_COUNTS;
	Array<GjMatch> results(context, layer.count);
	auto result_totals = Array<Totals>::zeros(context, 1);
	GjMatch *matches = results;
	Totals *totals = result_totals;

	for_each(context.stream, round_up<size_t>(layer.count, WARP),
			 [=] __device__(uint32_t row)
			 {
				 uint32_t count = row < layer.count ? counts[row] : 0;
				 bool is_returned = row < layer.count && (is_for_counts || count > 0);
				 uint32_t slot = warp_take_slots(&totals->rows, is_returned);

				 warp_add(&totals->pairs, count);
				 if (is_returned && is_for_counts)
					 reinterpret_cast<GjCount *>(matches)[slot] = {layer.id(row), count};
				 else if (is_returned)
					 matches[slot] = gj_count_match(layer.id(row), count);
			 });

	Totals found = context.stream.read(totals);

	publish(context, context.stream, matches, found.rows);
	gj_run_count_unreturned(context.run, int64_t(found.pairs));
}

} // namespace

void
probe_within(Context &context, const ProbeView &view, double share)
{
	const GjJoin &join = context.join;
	uint32_t first_probe =
		view.layer.records == view.index.layer.records ? 0 : view.index.layer.count;
	bool counts_any = join.counted || join.kind == GJ_JOB_COUNTS;
	auto counts = Array<uint32_t>::zeros(context, counts_any ? view.layer.count : 0);
	Array<uint32_t> parents =
		count_up(context, join.kind == GJ_JOB_LINKS ? first_probe + view.layer.count : 0);
	Outlet outlet = {counts, {parents}, first_probe};

	find_candidates(context, view, share, sizeof(GjMatch) + sizeof(GjMeasuredPair),
					[&](const ShapePair *pairs, uint32_t count)
					{ decide_pairs(context, view, outlet, pairs, count); });
	if (counts_any)
		publish_counts(context, view.layer, counts);
}

} // namespace gj
