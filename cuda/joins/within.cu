/*
 * within.cu
 *		The pairs within eps, returned or counted.
 */
#include "cuda/joins/within.cuh"

#include "cuda/pipeline/pipeline.cuh"
#include "cuda/pipeline/recheck.cuh"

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
	static constexpr bool TAKES_SURE_PAIRS = true;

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

/*
 * For a counted join: counts a match for its left id if it is within the sure radius, and returns
 * it otherwise. A symmetric join has no sure radii, and counts every match.
 */
struct SureSink
{
	MatchSink doubtful;
	const double *sure_radii; /* by probe row, or null */
	uint32_t *counts;         /* by sorted index of the probe, which if symmetric is the build */

	__device__ void operator()(const Pairing &pairing, Verdict verdict) const
	{
		if (verdict.found &&
			(sure_radii == nullptr || verdict.distance < sure_radii[verdict.probe_row]))
		{
			bool swap = doubtful.smaller_id_first &&
						pairing.probe.ids[verdict.probe_row] > pairing.build.ids[verdict.build_row];

			if (!swap || doubtful.copies == 2)
				atomicAdd(&counts[verdict.places.probe], 1u);
			if (swap || doubtful.copies == 2)
				atomicAdd(&counts[verdict.places.build], 1u);
			verdict.found = false;
		}
		doubtful(pairing, verdict);
	}
};

/*
 * Publishes a GjCount for each row. A row that meets itself has been counted as its own neighbour,
 * which spares the filters from looking at ids, and that is taken off here.
 */
void
publish_neighbor_counts(Context &context, SideView side, const uint32_t *counts)
{
	Array<GjCount> labelled(context, side.count);
	auto total = Array<unsigned long long>::zeros(context, 1);
	GjCount *result = labelled;
	unsigned long long *pairs = total;
	bool itself = gj_join_meets_itself(&context.join);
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
								 (itself && gj_distance(side.format, position, position) <= eps);
					 result[row] = {side.ids[row], neighbors};
				 }
				 warp_add(pairs, neighbors);
			 });
	publish(context, context.stream, result, labelled.size());
	gj_run_count_unreturned(context.run, int64_t(context.stream.read(pairs)));
}

/* Publishes the counts of a counted join, for the rows that have any match. */
void
publish_pair_counts(Context &context, SideView side, const uint32_t *counts)
{
	Array<uint32_t> selection = select_indexes(
		context, side.count, [=] __device__(uint32_t place) { return counts[place] != 0; });
	uint32_t rows = selection.size() - 1;
	Array<GjMatch> labelled(context, rows);
	auto total = Array<unsigned long long>::zeros(context, 1);
	const uint32_t *places = selection;
	GjMatch *result = labelled;
	unsigned long long *pairs = total;

	for_each(context.stream, round_up<size_t>(rows, WARP),
			 [=] __device__(uint32_t index)
			 {
				 uint32_t count = index < rows ? counts[places[index]] : 0;

				 if (index < rows)
					 result[index] = gj_count_match(side.ids[side.row_at[places[index]]], count);
				 warp_add(pairs, count);
			 });
	publish(context, context.stream, result, rows);
	gj_run_count_unreturned(context.run, int64_t(context.stream.read(pairs)));
}

} // namespace

double
expected_pairs(const Context &context)
{
	return context.plan.estimated_pairs * context.join.probe.count /
		   std::max<double>(context.join.expected_probe_rows, context.join.probe.count);
}

Array<double>
radii_by_place(Context &context, const Side &probe)
{
	Array<double> radii(context, probe.count());
	const uint32_t *row_at = probe.row_at;
	const double *own = probe.table->radii;
	const GjBand *bands = probe.table->bands;
	double common = context.join.eps;
	double *radius = radii;

	for_each(context.stream, radii.size(),
			 [=] __device__(uint32_t place)
			 {
				 uint32_t row = row_at[place];

				 if (bands != nullptr && gj_band_is_empty(&bands[row]))
					 radius[place] = -INFINITY;
				 else
					 radius[place] = own != nullptr ? own[row] : common;
			 });
	return radii;
}

void
return_pairs(Context &context, Filter &filter)
{
	const GjJoin &join = context.join;
	Array<double> own = join.radius_offset != 0 || join.band_offset != 0
							? radii_by_place(context, filter.probe())
							: Array<double>();
	Radii eps = {join.eps, own};
	Pairing pairing(filter, gj_join_tested_relation(&join));
	int copies = gj_join_results_per_pair(&join);
	const double *sure_radii = filter.probe().table->sure_radii;
	auto counts = Array<uint32_t>::zeros(context, join.counted ? filter.probe().count() : 0);
	bool returns_any = !join.counted || sure_radii != nullptr;

	Pipeline(context, filter, expected_pairs(context), returns_any ? copies * sizeof(GjMatch) : 0)
		.run(
			{eps}, nullptr,
			[&](const Stream &stream, Findings findings, void *matches)
			{
				MatchSink sink = {static_cast<GjMatch *>(matches), findings.tally, join.symmetric,
								  copies};

				if (join.counted)
					recheck<SureSink>(
						context, stream,
						{pairing, findings, eps, join.symmetric, {sink, sure_radii, counts}});
				else
					recheck<MatchSink>(context, stream,
									   {pairing, findings, eps, join.symmetric, sink});
			},
			[&](const Stream &stream, const Tally &tally, void *matches)
			{
				gj_run_count(context.run, 0, 0, tally.matches);
				publish(context, stream, matches, tally.matches);
			});
	if (join.counted)
		publish_pair_counts(context, pairing.probe, counts);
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
	publish_neighbor_counts(context, pairing.probe, counts);
}

} // namespace gj
