/*
 * wide_distance.cuh
 *		The distances of long rows, each measured by a team of lanes.
 *
 * One thread for a pair would have a warp read 64 rows at once, a few bytes from each. Here a team
 * reads 128 bytes of a row with one request, and passes them round through shared memory. Each lane
 * keeps one of sums.h's partial sums, so the bits are the same.
 */
#pragma once

#include "cuda/pipeline/table.cuh"
#include "cuda/runtime/warp.cuh"

namespace gj
{

constexpr int TEAM = GJ_PARTIAL_SUMS;
constexpr int LINES_IN_FLIGHT = 4;

static_assert(WARP % TEAM == 0, "a team lies within one warp");

/* Whether wide_distance() applies. Doubles are left out, as their sums may need rescaling. */
template <GjElement Element>
__device__ __forceinline__ bool
is_wide(GjFormat format)
{
	return Element != GJ_ELEMENT_F64 && format.dims >= 8 * TEAM &&
		   gj_metric_is(format.metric, GJ_ONE_SUM);
}

/* A lane's own pair of rows. */
struct RowPair
{
	bool wanted;
	uint32_t probe;
	uint32_t build;
};

/* What a team has in hand of its two rows. The padding keeps a warp's teams in different banks. */
struct Lines
{
	uint4 a[TEAM];
	uint4 b[TEAM];
	uint4 padding[2];
};

static __device__ __forceinline__ Lines &
lines_of_team()
{
	__shared__ Lines lines[BLOCK / TEAM];

	return lines[threadIdx.x / TEAM];
}

/* The lane's partial sum of its team's rows, which are read only if wanted. All lanes must call. */
template <GjTerm Term, GjElement Element>
__device__ __forceinline__ double
partial_sum(const uint4 *a, const uint4 *b, int dims, bool wanted)
{
	constexpr int VECTOR = Element == GJ_ELEMENT_F16 ? 8 : 4;
	constexpr int LINE = TEAM * VECTOR;
	Lines &lines = lines_of_team();
	int member = lane_id() % TEAM;
	double sum = 0;

	for (int first = 0; first < dims; first += LINES_IN_FLIGHT * LINE)
	{
		uint4 from_a[LINES_IN_FLIGHT] = {};
		uint4 from_b[LINES_IN_FLIGHT] = {};

#pragma unroll
		for (int line = 0; line < LINES_IN_FLIGHT; line++)
			if (int at = first / VECTOR + line * TEAM + member; wanted && at * VECTOR < dims)
			{
				from_a[line] = a[at];
				from_b[line] = b[at];
			}
#pragma unroll
		for (int line = 0; line < LINES_IN_FLIGHT; line++)
		{
			int left = dims - first - line * LINE;

			if (left <= 0)
				break;
			lines.a[member] = from_a[line];
			lines.b[member] = from_b[line];
			__syncwarp();
#pragma unroll
			for (int step = 0; step < VECTOR; step++)
				if (int i = step * TEAM + member; i < left)
					sum += gj_term(Term, gj_coordinate(Element, lines.a, i),
								   gj_coordinate(Element, lines.b, i), 1, 1);
			__syncwarp();
		}
	}
	return sum;
}

/* gj_sum() of each lane's pair. A team takes those of its lanes in turn. */
template <GjTerm Term, GjElement Element>
__device__ __forceinline__ double
team_sum(const SideView &probe, const SideView &build, RowPair pair)
{
	double own = 0;

#pragma unroll 1
	for (int turn = 0; turn < TEAM; turn++)
	{
		const void *a = probe.position(__shfl_sync(ALL_LANES, pair.probe, turn, TEAM));
		const void *b = build.position(__shfl_sync(ALL_LANES, pair.build, turn, TEAM));
		bool wanted = __shfl_sync(ALL_LANES, pair.wanted, turn, TEAM);

		if (!__any_sync(ALL_LANES, wanted))
			continue;

		double sum =
			partial_sum<Term, Element>(static_cast<const uint4 *>(a), static_cast<const uint4 *>(b),
									   probe.format.dims, wanted);

		for (int step = 1; step < TEAM; step *= 2)
			sum += __shfl_xor_sync(ALL_LANES, sum, step);
		own = lane_id() % TEAM == turn ? sum : own;
	}
	return own;
}

/* The distance of the lane's pair, meaningless unless wanted. The whole warp must call. */
template <GjElement Element>
__device__ __forceinline__ double
wide_distance(const SideView &probe, const SideView &build, RowPair pair)
{
	GjNorm norm = gj_space_norm(probe.format.metric);
	bool by_direction = gj_metric_is(probe.format.metric, GJ_BY_DIRECTION);

	if (norm == GJ_NORM_L2 && !by_direction)
		return sqrt(team_sum<GJ_TERM_SQUARED_GAP, Element>(probe, build, pair));
	if (norm == GJ_NORM_L1)
		return team_sum<GJ_TERM_GAP, Element>(probe, build, pair);

	double dot = team_sum<GJ_TERM_PRODUCT, Element>(probe, build, pair);

	return by_direction && pair.wanted
			   ? gj_cosine_of_dot(dot, probe.lengths[pair.probe], build.lengths[pair.build])
			   : 0 - dot;
}

} // namespace gj
