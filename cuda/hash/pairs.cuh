/*
 * pairs.cuh
 *		Probes the GPU's hash table for pairs.
 */
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "cuda/hash/pairs_kernel.cuh"

namespace gj
{

class PairMatcher
{
  public:
	explicit PairMatcher(HashTable &table) : table(table) {}

	/* Publishes up to most_per_row pairs for each of rows. Any number may go on at once. */
	void probe(GjRun *run, const GjRows &rows, uint32_t most_per_row);

  private:
	class Turn;

	/* A stream and the arrays for one slice. It is kept for the next probe. */
	struct Lane
	{
		explicit Lane(HashTable &table);

		Share share;
		Array<PairTally> tally;
		Array<uint64_t> progress;
		Array<uint4> input_stage;
		Array<uint32_t> output_stage;
	};

	std::unique_ptr<Lane> take_lane();

	HashTable &table;
	std::atomic<double> pairs_per_row{1}; /* in the last slice of any probe */
	std::mutex lock;
	std::vector<std::unique_ptr<Lane>> idle_lanes;
};

} // namespace gj
