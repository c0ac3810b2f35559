/*
 * links.cu
 *		Union-find in the recheck, which keeps only the pairs that connect something new.
 *
 * The vertices are the build's sorted indexes, and then the probe's unless the join is symmetric.
 */
#include "cuda/joins/within.cuh"
#include "cuda/pipeline/forest.cuh"
#include "cuda/pipeline/pipeline.cuh"
#include "cuda/pipeline/recheck.cuh"

namespace gj
{
namespace
{

struct LinkSink
{
	Forest forest;
	uint32_t first_probe; /* the vertex of the first probe row */
	GjLink *links;        /* one for each vertex is enough, as each link ends a root */
	uint32_t *count;

	__device__ void operator()(const Pairing &pairing, const Verdict &verdict) const
	{
		bool linked =
			verdict.found && forest.unite(first_probe + verdict.places.probe, verdict.places.build);
		uint32_t linkers = __ballot_sync(ALL_LANES, linked);

		if (linkers == 0)
			return;

		uint32_t slot = warp_reserve(count, __popc(linkers)) + lanes_before(linkers);

		if (linked)
			links[slot] = {pairing.probe.ids[verdict.probe_row],
						   pairing.build.ids[verdict.build_row]};
	}
};

__device__ bool
is_wanted(const LinkSink &sink, Candidate places)
{
	return !sink.forest.connects(sink.first_probe + places.probe, places.build);
}

} // namespace

void
return_links(Context &context, Filter &filter)
{
	const GjJoin &join = context.join;
	uint32_t first_probe = join.symmetric ? 0 : filter.build().count();
	Array<uint32_t> parents = count_up(context, first_probe + filter.probe().count());
	Array<GjLink> links(context, parents.size());
	auto count = Array<uint32_t>::zeros(context, 1);
	LinkSink sink = {{parents}, first_probe, links, count};
	Radii eps = {join.eps, nullptr};
	Pairing pairing(filter, gj_join_tested_relation(&join));

	Pipeline(context, filter, expected_pairs(context), 0)
		.run({eps}, nullptr,
			 [&](const Stream &stream, Findings findings, void *) {
				 recheck<LinkSink>(context, stream, {pairing, findings, eps, join.symmetric, sink});
			 });

	uint32_t found = context.stream.read(sink.count);

	gj_run_count(context.run, 0, 0, found);
	publish(context, context.stream, links, found);
}

} // namespace gj
