/*
 * recheck.cu
 *		Decides candidates in float64, and turns places into ids.
 *
 * Filters may pass anything that is cheaper to drop here: padding, rows of different groups, and
 * the wrong half of a symmetric join.
 */
#include "cuda/recheck.cuh"

#include "cuda/warp.cuh"

namespace gj
{
namespace
{

struct Recheck
{
	TableView probe;
	TableView build;
	Findings findings;
	GjMatch *matches;
	double eps;
	GjRelation relation;
	bool symmetric;
	int copies;
};

template <GjElement Element>
__device__ __forceinline__ double
distance_between(const Recheck &job, uint32_t probe_row, uint32_t build_row)
{
	GjShape shape = job.probe.shape;
	const void *a = job.probe.position(probe_row);
	const void *b = job.build.position(build_row);

	if (shape.metric == GJ_METRIC_COSINE)
		return gj_cosine(Element, shape.dims, a, job.probe.lengths[probe_row], b,
						 job.build.lengths[build_row]);
	return gj_distance_of(shape.metric, Element, shape.dims, a, b);
}

/* Returns whether the candidate got as far as a distance. */
template <GjElement Element>
__device__ __forceinline__ bool
measure(const Recheck &job, Candidate candidate, GjMatch &match)
{
	if (candidate.probe >= job.probe.count || candidate.build >= job.build.count ||
		(job.symmetric && candidate.probe >= candidate.build))
		return false;

	uint32_t probe_row = job.probe.row_at[candidate.probe];
	uint32_t build_row = job.build.row_at[candidate.build];

	if (job.probe.group(probe_row) != job.build.group(build_row))
		return false;
	if (job.copies > 0)
	{
		match.left_id = job.probe.ids[probe_row];
		match.right_id = job.build.ids[build_row];
		if (job.symmetric && match.left_id > match.right_id)
			match = {match.right_id, match.left_id, 0};
		if (!gj_relation_holds(job.relation, match.left_id, match.right_id))
			return false;
	}
	match.distance = distance_between<Element>(job, probe_row, build_row);
	return true;
}

__device__ __forceinline__ void
record(const Recheck &job, Candidate candidate, GjMatch match, bool found)
{
	if (job.copies == 0)
	{
		if (found)
			atomicAdd(&job.findings.counts[candidate.probe], 1u);
		if (found && job.symmetric)
			atomicAdd(&job.findings.counts[candidate.build], 1u);
		return;
	}

	uint32_t finders = __ballot_sync(ALL_LANES, found);

	if (finders == 0)
		return;

	GjMatch *slot = job.matches +
					warp_reserve(&job.findings.tally->matches, __popc(finders) * job.copies) +
					lanes_before(finders) * job.copies;

	if (found)
		slot[0] = match;
	if (found && job.copies == 2)
		slot[1] = {match.right_id, match.left_id, match.distance};
}

template <GjElement Element>
__global__ void
__launch_bounds__(BLOCK) recheck_kernel(Recheck job)
{
	Tally *tally = job.findings.tally;
	uint32_t count = tally->reserved <= job.findings.capacity ? tally->reserved : tally->kept;
	uint32_t rechecks = 0;

	for (uint32_t index = blockIdx.x * BLOCK + threadIdx.x; index - lane_id() < count;
		 index += gridDim.x * BLOCK)
	{
		Candidate candidate =
			index < count ? job.findings.candidates[index] : Candidate{UINT32_MAX, UINT32_MAX};
		GjMatch match = {};
		bool measured = measure<Element>(job, candidate, match);

		record(job, candidate, match, measured && match.distance <= job.eps);
		rechecks += measured;
	}
	warp_add(&tally->rechecks, rechecks);
}

} // namespace

void
recheck(const Context &context, const Stream &stream, const Sides<Table> &tables, Findings findings,
		GjMatch *matches)
{
	const GjJoin &join = context.join;
	auto kernel = join.shape.element == GJ_ELEMENT_F32   ? recheck_kernel<GJ_ELEMENT_F32>
				  : join.shape.element == GJ_ELEMENT_F16 ? recheck_kernel<GJ_ELEMENT_F16>
														 : recheck_kernel<GJ_ELEMENT_F64>;
	unsigned blocks = std::min(resident_blocks(context, kernel, BLOCK),
							   ceil_div<unsigned>(findings.capacity, BLOCK));

	launch(kernel, {stream, blocks, BLOCK},
		   Recheck{tables.probe->view(), tables.build->view(), findings, matches, join.eps,
				   join.relation, join.symmetric, matches_per_pair(join)});
}

Array<GjCount>
label_counts(Context &context, const Table &probe, const uint32_t *counts)
{
	TableView table = probe.view();
	Array<GjCount> labelled(context, table.count);
	GjCount *result = labelled;
	auto total = Array<unsigned long long>::zeros(context, 1);
	unsigned long long *pairs = total;
	bool symmetric = context.join.symmetric;
	double eps = context.join.eps;

	for_each(context.stream, round_up<size_t>(table.count, WARP),
			 [=] __device__(uint32_t place)
			 {
				 uint32_t neighbors = 0;

				 if (place < table.count)
				 {
					 uint32_t row = table.row_at[place];
					 const void *position = table.position(row);

					 neighbors = counts[place] - (!symmetric && gj_distance(table.shape, position,
																			position) <= eps);
					 result[row] = {table.ids[row], neighbors};
				 }
				 warp_add(pairs, neighbors);
			 });
	gj_run_count(context.run, 0, 0, int64_t(context.stream.read(pairs)));
	return labelled;
}

} // namespace gj
