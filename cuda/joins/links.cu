/*
 * links.cu
 *		Union-find in the recheck, which keeps only the pairs that connect something new.
 *
 * The vertices are the build's sorted indexes, and then the probe's unless the join is symmetric.
 */
#include "cuda/joins/within.cuh"
#include "cuda/pipeline/pipeline.cuh"
#include "cuda/pipeline/recheck.cuh"

namespace gj
{
namespace
{

/*
 * A union-find forest that all kernels share, with no lock. Compare-and-swap hooks a root under
 * a vertex that precedes it, so there is no cycle, and a root precedes the rest of its set. The
 * only other stores give a vertex that is not a root an earlier member of its set as its parent.
 * Any value that a thread can read therefore leads to the root, and no fence is needed.
 */
struct Forest
{
	uint32_t *parents;

	/*
	 * A bijection that puts the vertices in an order like a random one. Thousands of neighbouring
	 * rows are hooked in the same instant, and in their own order would make one long path.
	 */
	static __device__ uint32_t precedence(uint32_t vertex)
	{
		vertex *= 0x9e3779b1u;
		vertex ^= vertex >> 15;
		return vertex * 0x85ebca6bu;
	}

	/* Volatile, so that it sees what other multiprocessors store. */
	__device__ volatile uint32_t &parent(uint32_t vertex) const
	{
		return static_cast<volatile uint32_t *>(parents)[vertex];
	}

	/* Halves the path that it takes. */
	__device__ uint32_t root(uint32_t vertex) const
	{
		for (;;)
		{
			uint32_t next = parent(vertex);
			uint32_t above = parent(next);

			if (above == next)
				return next;
			parent(vertex) = above;
			vertex = above;
		}
	}

	/* May miss a new link, but never errs if true. The first test spares a large set's root. */
	__device__ bool connects(uint32_t a, uint32_t b) const
	{
		return parent(a) == parent(b) || root(a) == root(b);
	}

	/* Returns whether it was this call that made one set of two. */
	__device__ bool unite(uint32_t a, uint32_t b) const
	{
		for (;;)
		{
			a = root(a);
			b = root(b);
			if (a == b)
				return false;

			bool in_order = precedence(a) < precedence(b);
			uint32_t later = in_order ? b : a;

			a = in_order ? a : b;
			b = atomicCAS(&parents[later], later, a);
			if (b == later)
				return true;
		}
	}
};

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
