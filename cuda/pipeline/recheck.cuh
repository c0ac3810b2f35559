/*
 * recheck.cuh
 *		Decides candidates in float64, and hands the pairs to a sink.
 *
 * Filters may pass anything that is cheaper to drop here: padding, rows of different groups, and
 * the wrong half of a symmetric join.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"
#include "cuda/pipeline/wide_distance.cuh"

namespace gj
{

/*
 * Stands for the element in the kernels that serve a spheroid, which read it from the format. Its
 * distance needs so many registers that it would slow down the kernels of every other metric.
 */
constexpr GjElement ON_SPHEROID = GJ_ELEMENT_COUNT;

/* The distance of the lane's pair, meaningless unless wanted. The whole warp must call. */
template <GjElement Element>
__device__ __forceinline__ double
pair_distance(const SideView &probe, const SideView &build, RowPair pair)
{
	if constexpr (Element != ON_SPHEROID)
		if (is_wide<Element>(probe.format))
			return wide_distance<Element>(probe, build, pair);
	if (!pair.wanted)
		return 0;

	const void *a = probe.position(pair.probe);
	const void *b = build.position(pair.build);
	GjFormat format = probe.format;

	if constexpr (Element == ON_SPHEROID)
		return gj_distance_as(true, format.element, format, a, b);
	else if (gj_metric_is(format.metric, GJ_COSINE))
		return gj_cosine(Element, format.dims, a, probe.lengths[pair.probe], b,
						 build.lengths[pair.build]);
	else
		return gj_distance_as(false, Element, format, a, b);
}

/* The two sides of a join, and what a pair of their rows has to satisfy besides its distance. */
struct Pairing
{
	Pairing(const Filter &filter, GjRelation relation)
		: probe(filter.probe().view()), build(filter.build().view()), relation(relation),
		  probe_bands(filter.probe().table->bands), build_bands(filter.build().table->bands)
	{
	}

	__device__ bool allows(uint32_t probe_row, uint32_t build_row) const
	{
		return (probe_bands == nullptr ||
				gj_band_holds(&probe_bands[probe_row], &build_bands[build_row])) &&
			   probe.group(probe_row) == build.group(build_row) &&
			   (relation == GJ_RELATION_ANY ||
				gj_relation_holds(relation, probe.keys[probe_row], build.keys[build_row]));
	}

	SideView probe;
	SideView build;
	GjRelation relation;
	const GjBand *probe_bands; /* by row; both are null if the join has no band */
	const GjBand *build_bands;
};

/* Calls use(element) with the element type as a constant. Bit strings go as GJ_ELEMENT_F64. */
template <typename Use>
void
with_element(GjFormat format, Use use)
{
	if (gj_metric_is(format.metric, GJ_ON_SPHEROID))
		use(std::integral_constant<GjElement, ON_SPHEROID>());
	else if (format.element == GJ_ELEMENT_F32)
		use(std::integral_constant<GjElement, GJ_ELEMENT_F32>());
	else if (format.element == GJ_ELEMENT_F16)
		use(std::integral_constant<GjElement, GJ_ELEMENT_F16>());
	else
		use(std::integral_constant<GjElement, GJ_ELEMENT_F64>());
}

/* A candidate, and what became of it. The last three are set only if it was found. */
struct Verdict
{
	uint32_t index; /* in the candidate buffer */
	Candidate places;
	bool found;
	uint32_t probe_row;
	uint32_t build_row;
	double distance;
};

/* The arguments of recheck_kernel(). A whole warp calls sink(pairing, verdict) together. */
template <typename Sink>
struct Recheck
{
	Pairing pairing;
	Findings findings;
	Radii eps;
	bool symmetric;
	Sink sink;
};

/* A sink overloads this if it can tell, before their distance, that two places are of no use. */
template <typename Sink>
__device__ bool
is_wanted(const Sink &, Candidate)
{
	return true;
}

/* The sink of a pass under Sure::COUNT declares this. Its verdicts may have no distance. */
template <typename Sink, typename = void>
constexpr bool TAKES_SURE_PAIRS = false;

template <typename Sink>
constexpr bool TAKES_SURE_PAIRS<Sink, std::enable_if_t<Sink::TAKES_SURE_PAIRS>> = true;

template <GjElement Element, typename Sink>
__global__ void
__launch_bounds__(BLOCK) recheck_kernel(const __grid_constant__ Recheck<Sink> job)
{
	const Pairing &pairing = job.pairing;
	Tally *tally = job.findings.tally;
	uint32_t count = tally->reserved <= job.findings.capacity ? tally->reserved : tally->kept;
	uint32_t rechecks = 0;

	for (uint32_t index = blockIdx.x * BLOCK + threadIdx.x; index - lane_id() < count;
		 index += gridDim.x * BLOCK)
	{
		Candidate places =
			index < count ? job.findings.candidates[index] : Candidate{UINT32_MAX, UINT32_MAX};
		bool sure = TAKES_SURE_PAIRS<Sink> && places.build >= SURELY_IN;
		RowPair pair = {};

		places.build -= sure ? SURELY_IN : 0;
		if (places.probe < pairing.probe.count && places.build < pairing.build.count &&
			(!job.symmetric || places.probe < places.build) && is_wanted(job.sink, places))
		{
			pair.probe = pairing.probe.row_at[places.probe];
			pair.build = pairing.build.row_at[places.build];
			pair.wanted = pairing.allows(pair.probe, pair.build);
		}

		bool allowed = pair.wanted;

		pair.wanted &= !sure;

		double distance = pair_distance<Element>(pairing.probe, pairing.build, pair);
		bool found = allowed && (sure || distance <= job.eps[places.probe]);

		rechecks += pair.wanted;
		job.sink(pairing, Verdict{index, places, found, pair.probe, pair.build, distance});
	}
	warp_add(&tally->rechecks, rechecks);
}

template <typename Sink>
void
recheck(const Context &context, const Stream &stream, Recheck<Sink> job)
{
	with_element(context.join.format,
				 [&](auto element)
				 {
					 auto kernel = recheck_kernel<decltype(element)::value, Sink>;
					 unsigned blocks = std::min(resident_blocks(context, kernel, BLOCK),
												ceil_div<unsigned>(job.findings.capacity, BLOCK));

					 launch(kernel, {stream, blocks, BLOCK}, job);
				 });
}

} // namespace gj
