/*
 * directory.cuh
 *		The quantile directory, and the work that it leaves for a tile kernel.
 *
 * Both sides are cut into tiles of consecutive places, and the build's tiles into runs. A slot is
 * one probe tile with one run. A scan is a directory with no axis of the space.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"

namespace gj
{

constexpr uint32_t TILE_ROWS = 128;
constexpr uint32_t RUN_TILES = 32;

/* The probe rows whose slots come in one stretch. */
constexpr uint32_t SWEEP_ROWS = WARP * TILE_ROWS;

/* A slot that has work in it. */
struct Item
{
	uint32_t probe_tile;
	uint32_t first_build_tile;
	uint32_t build_tiles; /* a mask of the run's tiles that may hold a match */
};

struct Interval
{
	double low;
	double high;
};

/* Bounding boxes, by axis and then by box. The axes of the space are followed by these. */
enum ExtraAxis
{
	GROUP_AXIS,
	KEY_AXIS,
	EXTRA_AXES
};

struct BoxView
{
	const Interval *intervals;
	uint32_t count;

	__device__ Interval at(int axis, uint32_t box) const
	{
		return intervals[size_t(axis) * count + box];
	}
};

/* One side in the directory's order. */
struct DirectorySide
{
	DirectorySide(Context &context, Side unsorted, bool builds);

	uint32_t tile_count() const { return ceil_div(side.count(), TILE_ROWS); }
	BoxView tiles() const { return {tile_boxes, tile_count()}; }
	BoxView runs() const { return {run_boxes, ceil_div(tile_count(), RUN_TILES)}; }

	Side side;
	Array<Interval> tile_boxes;
	Array<Interval> run_boxes;
};

/* Finds the pairs of tiles that a pass has to look at. */
class Pruner
{
  public:
	Pruner(Context &context, const DirectorySide &probe, const DirectorySide &build);

	/* Of the pass aimed at, or else of any. */
	uint64_t slot_count() const;

	void aim(const Pass &pass);

	/* Appends the items of so many slots to a list, and adds their number to *listed. */
	void list(const Stream &stream, uint64_t first_slot, uint32_t slots, Item *items,
			  uint32_t *listed) const;

	/* Filter::find_homes(): the middle of the build tile whose box is nearest. */
	Array<uint32_t> find_homes() const;

  private:
	Context &context;
	const DirectorySide &probe;
	const DirectorySide &build;
	const Array<double> reaches; /* of each probe tile, in the images' units */
	Pass pass = {};
};

} // namespace gj
