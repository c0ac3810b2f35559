/*
 * guess.cuh
 *		Guessing each row's radius from a sample of a scan's tiles.
 *
 * A row that finds fewer than k within its guess is searched again at the end. No other row has
 * lost a pair by it.
 */
#pragma once

#include "cuda/joins/nearest/heaps.cuh"

namespace gj
{

constexpr uint32_t DENSEST_SAMPLE = 4;
constexpr uint32_t SPARSEST_SAMPLE = 64;

/* What a recheck costs in products of the filter, times the rechecks that a row saves by a tile. */
constexpr uint64_t SAMPLE_BALANCE = 2048;

/* A row's first radius is its rank-th smallest distance in one build tile out of `every`. */
struct Sample
{
	uint32_t every = DENSEST_SAMPLE;
	uint32_t rank;

	/* Of a row's k nearest, as many as rank fall in the sample less than once in 200 times. */
	Sample(uint32_t rows, int64_t k)
	{
		while (every < SPARSEST_SAMPLE && SAMPLE_BALANCE * every * every <= rows)
			every *= 2;

		double mean = double(k) / every;

		rank = uint32_t(std::min(double(k), ceil(mean + 2.6 * sqrt(mean) + 1.2)));
	}
};

/* The guess for each probe place. The sample's pairs do not count as progress. */
Array<double> radii_from_sample(Context &context, Filter &filter, Sample sample);

/* Whether a row that has met all others has fewer than k, in less than its eps. */
__device__ __forceinline__ bool
has_missed(HeapsView heaps, uint32_t place, double eps)
{
	return heaps.sizes[place] < heaps.k && heaps.radii[place] < eps;
}

/* Publishes the rows that missed, which may be none, without a guess. */
void search_again(Context &context, const Index &index, const Table &table, Array<uint32_t> rows);

} // namespace gj
