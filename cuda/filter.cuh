/*
 * filter.cuh
 *		What every method is to the pipeline: a source of candidate pairs, a slice at a time.
 */
#pragma once

#include "cuda/table.cuh"

namespace gj
{

constexpr int MAX_LANES = 3;

/* A kernel takes no new work after about 10 ms, so that joins can share the GPU, and can stop. */
constexpr long long SLICE_CYCLES = 1 << 24;

/* Places, as in table.cuh. */
struct alignas(8) Candidate
{
	uint32_t probe;
	uint32_t build;
};

/* What the kernels of one slice report. All are zero before it. */
struct Tally
{
	unsigned long long reserved; /* room asked for in the candidate buffer */
	unsigned long long kept;     /* the candidates to recheck if that was more than there is */
	unsigned long long looked_at;
	unsigned long long rechecks;

	uint32_t matches; /* written out */
	uint32_t taken;   /* the filter's own, as is the next */
	uint32_t flag;
};

/* Where a slice of a filter puts its findings. */
struct Findings
{
	Candidate *candidates;
	uint32_t capacity;
	Tally *tally;
	uint32_t *counts; /* by probe place, for pairs that are surely in; null unless counting */
};

/* Slices on different lanes run at the same time, and share the work between them. */
class Filter
{
  public:
	virtual ~Filter() = default;

	/* The smallest candidate buffer with which a slice is sure to make progress. */
	virtual uint32_t least_capacity() const = 0;

	/* Starts a slice, or returns false if the lane has no work left. */
	virtual bool start(int lane, const Stream &stream, Findings findings) = 0;

	/* Learns how the lane's slice ended. */
	virtual void finish(int lane, const Tally &tally, uint32_t capacity) = 0;
};

inline int
lane_count(const Context &context)
{
	return context.uses(GJ_TECHNIQUE_STREAMS) ? MAX_LANES : 1;
}

/* Each builds an index, and sets row_at in the tables. */
std::unique_ptr<Filter> make_grid_filter(Context &context, const Sides<Table> &tables);
std::unique_ptr<Filter> make_tile_filter(Context &context, const Sides<Table> &tables);

} // namespace gj
