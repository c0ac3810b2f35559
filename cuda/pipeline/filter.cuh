/*
 * filter.cuh
 *		What a method gives the pipeline: an Index of the build side, and for each probe side a
 *		Filter, which finds candidates a slice (one short kernel launch) at a time.
 */
#pragma once

#include <optional>

#include "cuda/pipeline/table.cuh"

namespace gj
{

constexpr int MAX_LANES = 3;

/* A kernel takes no new work after about 10 ms, so that joins can share the GPU, and can stop. */
constexpr long long SLICE_CYCLES = 1 << 24;

/* A pair to recheck, as two places: the indexes of its rows in the sides' sorted orders. */
struct alignas(8) Candidate
{
	uint32_t probe;
	uint32_t build;
};

/* Under Sure::COUNT, a filter may add this to Candidate::build if the pair is surely within eps. */
constexpr uint32_t SURELY_IN = 1u << 31;

static_assert(GJ_MAX_ROWS < SURELY_IN - (1 << 20), "a place, padding included, leaves that bit");

/* What the kernels of one slice report. All are zero before it. */
struct Tally
{
	unsigned long long reserved; /* room asked for in the candidate buffer */
	unsigned long long kept;     /* the candidates to recheck if that was more than there is */
	unsigned long long looked_at;
	unsigned long long rechecks;
	uint32_t matches; /* written out */
	uint32_t taken;   /* taken and flag are for each filter's own use */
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

/* The eps of each probe place. */
struct Radii
{
	double common;
	const double *own; /* or null */

	__device__ double operator[](uint32_t place) const
	{
		return own != nullptr ? own[place] : common;
	}

	/* Whether a row can be left out, as no distance is below zero. */
	__device__ bool hopeless(GjFormat format, uint32_t place) const
	{
		return gj_space_norm(format.metric) != GJ_NORM_DOT && (*this)[place] < 0;
	}
};

/* What a filter does with the pairs that it can tell are within eps. Any may pass them on. */
enum class Sure
{
	PASS_ON,
	COUNT,
	COUNT_ALONE /* and drops the doubtful ones, for an estimate; only the grid can */
};

/* One pass over the probe side. */
struct Pass
{
	Radii eps;
	Sure sure = Sure::PASS_ON;

	/* Of a tile filter: of the build tiles, only one in `every`, less those of one in `except`. */
	uint32_t every = 1;
	uint32_t except = 0;

	/* Of a tile filter whose build side probes itself: a row meets only those at later places. */
	bool triangle = false;

	/* Of a tile filter: only so many places probe. A multiple of SWEEP_ROWS, or all there are. */
	uint32_t front = UINT32_MAX;
};

/* Finds candidates. Its slices run at once on several lanes (streams), which share the work. */
class Filter
{
  public:
	virtual ~Filter() = default;

	virtual const Side &probe() const = 0;
	virtual const Side &build() const = 0;

	/* The smallest candidate buffer with which a slice is sure to make progress. */
	virtual uint32_t least_capacity() const = 0;

	/* The candidates of a pass that are expected not to match, if they are many. */
	virtual double expected_surplus() const { return 0; }

	/* Prepares a pass, on the context's stream. Radii may shrink during it. */
	virtual void begin(const Pass &pass) = 0;

	/* Starts a slice, or returns false if the lane has no work left. */
	virtual bool start(int lane, const Stream &stream, Findings findings) = 0;

	/* Learns how the lane's slice ended. */
	virtual void finish(int lane, const Tally &tally, uint32_t capacity) = 0;

	/* The share of the pass that is done. stream is a lane's, between its slices. */
	virtual double share_done(const Stream &stream) const = 0;

	/* For each probe place, a build place that is likely to be near it, if the filter can tell. */
	virtual Array<uint32_t> find_homes() const { return {}; }
};

/* An index of the build side. It never changes, so any number of filters may use it at once. */
class Index
{
  public:
	virtual ~Index() = default;

	/* Sorts a probe side, and makes a filter for it. With none, the build side probes itself. */
	virtual std::unique_ptr<Filter> filter(Context &context, std::optional<Side> probe) const = 0;
};

/* The lanes of a join. A kNN join has one: its heaps take one writer, and it has no output yet. */
inline int
lane_count(const Context &context)
{
	return context.uses(GJ_TECHNIQUE_STREAMS) && context.join.kind != GJ_JOB_NEAREST ? MAX_LANES
																					 : 1;
}

/* Each builds an index as the context's plan says. */
std::unique_ptr<Index> make_grid_index(Context &context, const Table &build);
std::unique_ptr<Index> make_tile_index(Context &context, Side build);

} // namespace gj
