/*
 * wide_distance.cuh
 *		The distances of long rows, each measured by a team of lanes.
 *
 * One thread for a pair would have a warp read 64 rows at once, a few bytes from each. Here each
 * lane of a team keeps one of distance.h's partial sums, so it reads beside its neighbours, and the
 * bits are the same.
 */
#pragma once

#include "cuda/table.cuh"
#include "cuda/warp.cuh"

namespace gj
{

constexpr int TEAM = GJ_PARTIAL_SUMS;

/* Sums of floats and halves never leave the range of a double, so none has to be done again. */
template <GjElement Element>
__device__ __forceinline__ bool
is_wide(GjShape shape)
{
	return Element != GJ_ELEMENT_F64 && shape.dims >= 8 * TEAM &&
		   (shape.metric == GJ_METRIC_L2 || shape.metric == GJ_METRIC_L1 ||
			shape.metric == GJ_METRIC_COSINE || shape.metric == GJ_METRIC_INNER_PRODUCT);
}

/* A lane's own pair of rows. */
struct RowPair
{
	bool wanted;
	uint32_t probe;
	uint32_t build;
};

/* gj_sum() of each lane's pair. A team takes those of its lanes in turn. */
template <GjTerm Term, GjElement Element>
__device__ __forceinline__ double
team_sum(const SideView &probe, const SideView &build, RowPair pair)
{
	int member = lane_id() % TEAM;
	double own = 0;

#pragma unroll 1
	for (int turn = 0; turn < TEAM; turn++)
	{
		const void *a = probe.position(__shfl_sync(ALL_LANES, pair.probe, turn, TEAM));
		const void *b = build.position(__shfl_sync(ALL_LANES, pair.build, turn, TEAM));
		int dims = __shfl_sync(ALL_LANES, pair.wanted ? probe.shape.dims : 0, turn, TEAM);
		double sum = 0;

#pragma unroll 8
		for (int i = member; i < dims; i += TEAM)
			sum += gj_term(Term, gj_coordinate(Element, a, i), gj_coordinate(Element, b, i), 1, 1);
		for (int step = 1; step < TEAM; step *= 2)
			sum += __shfl_xor_sync(ALL_LANES, sum, step);
		own = member == turn ? sum : own;
	}
	return own;
}

/* All lanes must call. The result of one that wants none means nothing. */
template <GjElement Element>
__device__ __forceinline__ double
wide_distance(const SideView &probe, const SideView &build, RowPair pair)
{
	if (probe.shape.metric == GJ_METRIC_L2)
		return sqrt(team_sum<GJ_TERM_SQUARED_GAP, Element>(probe, build, pair));
	if (probe.shape.metric == GJ_METRIC_L1)
		return team_sum<GJ_TERM_GAP, Element>(probe, build, pair);

	double dot = team_sum<GJ_TERM_PRODUCT, Element>(probe, build, pair);

	return probe.shape.metric == GJ_METRIC_COSINE && pair.wanted
			   ? gj_cosine_of_dot(dot, probe.lengths[pair.probe], build.lengths[pair.build])
			   : 0 - dot;
}

} // namespace gj
