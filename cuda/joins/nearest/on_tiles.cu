/*
 * on_tiles.cu
 *		The k nearest by the directory or by the scan.
 *
 * Each row gets a first radius from the build rows around its home (Filter::find_homes()). The
 * build's tiles are then visited in rounds, each taking in a few times as many as all before it.
 * The radii shrink between rounds, so each round offers a row only a few times k pairs, while the
 * kernels, and their error bounds, are those of any other join.
 */
#include "cuda/joins/nearest/guess.cuh"
#include "cuda/joins/nearest/nearest.cuh"
#include "cuda/pipeline/recheck.cuh"
#include "cuda/tiles/directory.cuh"

namespace gj
{
namespace
{

/* Above this many dimensions a recheck is so dear that more rounds, and fewer pairs, pay. */
constexpr int MANY_DIMS = 64;

/* Up to this many dimensions, the rows around a probe row's home are nearly its nearest. */
constexpr int FEW_DIMS = 3;

struct Seeding
{
	Pairing pairing;
	HeapsView heaps;
	const uint32_t *homes; /* or null */
	uint32_t depth;        /* the rows that a lane looks at for one bound */
};

/* The rank-th smallest of the lanes' values, from 1. */
__device__ __forceinline__ double
warp_select(double value, int rank)
{
	int before = 0;

	for (int lane = 0; lane < WARP; lane++)
	{
		double other = __shfl_sync(ALL_LANES, value, lane);

		before += other < value || (other == value && lane < lane_id());
	}
	return __shfl_sync(ALL_LANES, value, __ffs(__ballot_sync(ALL_LANES, before == rank - 1)) - 1);
}

/*
 * A warp bounds one row's k-th distance. Each lane finds the nearest of some build rows of its own,
 * so at least r rows lie within the r-th smallest of those distances. For a large k this is done
 * several times over, with different rows, and the bounds add up.
 */
template <GjElement Element>
__global__ void
__launch_bounds__(BLOCK) seed_kernel(const __grid_constant__ Seeding job)
{
	const SideView &build = job.pairing.build;
	uint32_t place = blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP;

	if (place >= job.pairing.probe.count)
		return;

	uint32_t row = job.pairing.probe.row_at[place];
	uint32_t times = ceil_div<uint32_t>(job.heaps.k, WARP / 2);
	uint64_t window = uint64_t(times) * job.depth * WARP;
	Range group = build.places_of(job.pairing.probe.group(row));
	uint64_t home = job.homes != nullptr ? job.homes[place] : 0;
	uint64_t end = min(max(home + window / 2, group.begin + window), uint64_t(group.end));
	uint64_t begin = end - min(window, end - group.begin);
	double bound = -INFINITY;

	for (uint32_t time = 0; time < times && bound < INFINITY; time++)
	{
		double nearest = INFINITY;

		for (uint64_t first = begin + time * WARP; first < end; first += times * WARP)
		{
			uint64_t at = first + lane_id();
			uint32_t other = build.row_at[min(at, end - 1)];
			RowPair pair = {at < end && job.pairing.allows(row, other), row, other};
			double distance = pair_distance<Element>(job.pairing.probe, build, pair);

			nearest = pair.wanted ? fmin(nearest, distance) : nearest;
		}
		bound = fmax(bound, warp_select(nearest, ceil_div(job.heaps.k, times)));
	}
	if (lane_id() == 0)
		job.heaps.radii[place] = fmin(job.heaps.radii[place], bound);
}

void
seed_radii(Context &context, const Filter &filter, HeapsView heaps)
{
	Array<uint32_t> homes = filter.find_homes();
	uint32_t depth =
		homes.size() > 0 && context.join.format.dims <= MANY_DIMS ? TILE_ROWS / WARP : 1;
	Seeding job = {Pairing(filter, context.join.relation), heaps, homes, depth};

	with_element(context.join.format,
				 [&](auto element)
				 {
					 launch(seed_kernel<decltype(element)::value>,
							{context.stream,
							 ceil_div<unsigned>(filter.probe().count(), BLOCK / WARP), BLOCK},
							job);
				 });
}

uint32_t
growth_of_rounds(const Context &context)
{
	int dims = context.join.format.dims;

	if (context.plan.directory_dims > 0 && dims <= FEW_DIMS)
		return 32;
	return dims > MANY_DIMS && context.join.format.element != GJ_ELEMENT_BIT ? 2 : 4;
}

uint64_t
first_round_rows(uint32_t k)
{
	return std::max<uint64_t>(2 * uint64_t(k), TILE_ROWS);
}

/* Seeds the radii and runs the rounds, which in all visit one build tile in last_every. */
void
visit_in_rounds(Context &context, const Filter &filter, Heaps &heaps, uint32_t last_every)
{
	uint32_t growth = growth_of_rounds(context);
	uint32_t every = last_every;

	while (first_round_rows(heaps.view().k) * every * growth <= filter.build().table->largest_group)
		every *= growth;
	seed_radii(context, filter, heaps.view());
	for (uint32_t except = 0; every >= last_every; except = every, every /= growth)
		heaps.gather(every, except);
}

} // namespace

void
nearest_on_tiles(Context &context, Filter &filter)
{
	uint32_t k = uint32_t(context.join.k);
	Heaps heaps(context, filter, k, double(first_round_rows(k)));

	visit_in_rounds(context, filter, heaps, 1);
	heaps.publish_all();
}

Array<double>
radii_from_sample(Context &context, Filter &filter, Sample sample)
{
	Heaps heaps(context, filter, sample.rank, double(first_round_rows(sample.rank)));

	visit_in_rounds(context, filter, heaps, sample.every);
	gj_run_advance(context.run,
				   -double(filter.probe().count()) / context.join.probe.count / sample.every);
	return heaps.take_radii();
}

} // namespace gj
