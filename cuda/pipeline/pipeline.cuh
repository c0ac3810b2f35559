/*
 * pipeline.cuh
 *		Runs a filter's slices on several streams.
 *
 * A slice is a filter kernel, the recheck of its candidates, and the copy of its matches. Each lane
 * has a stream and buffers for one slice, so that one lane's copy, or its wait for a consumer,
 * overlaps the kernels of the others.
 */
#pragma once

#include <functional>
#include <vector>

#include "cuda/pipeline/filter.cuh"
#include "cuda/pipeline/publish.cuh"

namespace gj
{

class Pipeline
{
  public:
	/* Callbacks for one slice. results is its lane's room for what the recheck makes. */
	using Recheck = std::function<void(const Stream &stream, Findings findings, void *results)>;
	using Drain = std::function<void(const Stream &stream, const Tally &tally, void *results)>;

	/* Declare a Pipeline after all that its kernels use. result_bytes is for each candidate. */
	Pipeline(Context &context, Filter &filter, double expected_candidates, size_t result_bytes);

	/* Returns when the pass is over. drain, if any, is called when a slice's kernels are done. */
	void run(const Pass &pass, uint32_t *counts, const Recheck &recheck, const Drain &drain = {});

  private:
	struct Lane
	{
		Array<Candidate> candidates;
		Array<char> results;
		Array<Tally> tally;
		Stream stream;
		bool busy;
	};

	Context &context;
	Filter &filter;
	const uint32_t capacity;
	std::vector<std::unique_ptr<Lane>> lanes;
};

} // namespace gj
