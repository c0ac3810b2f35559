/*
 * within.cu
 *		The pairs within eps, returned or counted.
 */
#include "cuda/within.cuh"

#include "cuda/pipeline.cuh"
#include "cuda/recheck.cuh"

namespace gj
{
namespace
{

struct MatchSink
{
	GjMatch *matches;
	Tally *tally;
	bool smaller_id_first;
	int copies; /* the second is the other way round */

	__device__ void operator()(const Pairing &pairing, const Verdict &verdict) const
	{
		uint32_t finders = __ballot_sync(ALL_LANES, verdict.found);

		if (finders == 0)
			return;

		GjMatch *slot = matches + warp_reserve(&tally->matches, __popc(finders) * copies) +
						lanes_before(finders) * copies;

		if (!verdict.found)
			return;

		int64_t left = pairing.probe.ids[verdict.probe_row];
		int64_t right = pairing.build.ids[verdict.build_row];
		bool swap = smaller_id_first && left > right;

		slot[0] = {swap ? right : left, swap ? left : right, verdict.distance};
		if (copies == 2)
			slot[1] = {swap ? left : right, swap ? right : left, verdict.distance};
	}
};

struct CountSink
{
	uint32_t *counts;
	bool for_both;

	__device__ void operator()(const Pairing &, const Verdict &verdict) const
	{
		if (verdict.found)
			atomicAdd(&counts[verdict.places.probe], 1u);
		if (verdict.found && for_both)
			atomicAdd(&counts[verdict.places.build], 1u);
	}
};

/* This probe's share of the plan's estimate. */
double
expected_pairs(const Context &context)
{
	return context.plan.estimated_pairs * context.join.probe.count /
		   std::max<double>(context.join.expected_probe_rows, context.join.probe.count);
}

/*
 * A join that is not symmetric has counted each row as its own neighbour, which spares the filters
 * from looking at ids, and that is taken off here.
 */
Array<GjCount>
label_counts(Context &context, SideView side, const uint32_t *counts)
{
	Array<GjCount> labelled(context, side.count);
	auto total = Array<unsigned long long>::zeros(context, 1);
	GjCount *result = labelled;
	unsigned long long *pairs = total;
	bool symmetric = context.join.symmetric;
	double eps = context.join.eps;

	for_each(context.stream, round_up<size_t>(side.count, WARP),
			 [=] __device__(uint32_t place)
			 {
				 uint32_t neighbors = 0;

				 if (place < side.count)
				 {
					 uint32_t row = side.row_at[place];
					 const void *position = side.position(row);

					 neighbors = counts[place] -
								 (!symmetric && gj_distance(side.shape, position, position) <= eps);
					 result[row] = {side.ids[row], neighbors};
				 }
				 warp_add(pairs, neighbors);
			 });
	gj_run_count(context.run, 0, 0, int64_t(context.stream.read(pairs)));
	return labelled;
}

} // namespace

Array<double>
radii_by_place(Context &context, const Side &probe)
{
	Array<double> radii(context, probe.count());
	const uint32_t *row_at = probe.row_at;
	const double *own = probe.table->radii;
	double common = context.join.eps;
	double *radius = radii;

	for_each(context.stream, radii.size(),
			 [=] __device__(uint32_t place)
			 { radius[place] = own != nullptr ? own[row_at[place]] : common; });
	return radii;
}

void
return_pairs(Context &context, Filter &filter)
{
	const GjJoin &join = context.join;
	Array<double> own =
		join.radius_offset != 0 ? radii_by_place(context, filter.probe()) : Array<double>();
	Radii eps = {join.eps, own};
	Pairing pairing(filter, join.symmetric ? GJ_RELATION_ANY : join.relation);
	int copies = join.symmetric && join.relation == GJ_RELATION_DIFFERENT ? 2 : 1;

	Pipeline(context, filter, expected_pairs(context), copies * sizeof(GjMatch))
		.run(
			{eps}, nullptr,
			[&](const Stream &stream, Findings findings, void *matches)
			{
				MatchSink sink = {static_cast<GjMatch *>(matches), findings.tally, join.symmetric,
								  copies};

				recheck<MatchSink>(context, stream, {pairing, findings, eps, join.symmetric, sink});
			},
			[&](const Stream &stream, const Tally &tally, void *matches)
			{
				gj_run_count(context.run, 0, 0, tally.matches);
				publish(context, stream, matches, tally.matches);
			});
}

void
return_counts(Context &context, Filter &filter)
{
	const GjJoin &join = context.join;
	auto counts = Array<uint32_t>::zeros(context, filter.probe().count());
	Radii eps = {join.eps, nullptr};
	Pairing pairing(filter, GJ_RELATION_ANY);

	Pipeline(context, filter, expected_pairs(context), 0)
		.run({eps, Sure::COUNT}, counts,
			 [&](const Stream &stream, Findings findings, void *)
			 {
				 recheck<CountSink>(
					 context, stream,
					 {pairing, findings, eps, join.symmetric, {counts, join.symmetric}});
			 });

	Array<GjCount> result = label_counts(context, pairing.probe, counts);

	publish(context, context.stream, result, result.size());
}

} // namespace gj
