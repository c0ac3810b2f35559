/*
 * candidates.cuh
 *		Finding the build rows whose boxes are within eps of each probe row's.
 */
#pragma once

#include "cuda/shapes/probe.cuh"

namespace gj
{

struct alignas(8) ShapePair
{
	uint32_t probe;
	uint32_t build;
};

/* Takes some candidates, in device memory. */
using CandidateSink = std::function<void(const ShapePair *pairs, uint32_t count)>;

/*
 * Gives each related pair to sink once, and advances the run by share. The sink may allocate
 * sink_bytes for each candidate.
 */
void find_candidates(Context &context, const ProbeView &view, double share, size_t sink_bytes,
					 const CandidateSink &sink);

} // namespace gj
