/*
 * directory.cuh
 *		The quantile directory, and the work that it leaves for a tile kernel.
 *
 * Both sides are sorted and cut into tiles. A run, here, is RUN_TILES consecutive build tiles, and
 * a slot is one probe tile with one run. A scan is a directory that splits on no axis.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"

namespace gj
{

constexpr uint32_t TILE_ROWS = 128;
constexpr uint32_t RUN_TILES = 32;

/* Slots are numbered sweep by sweep: all those of this many probe rows, then the next. */
constexpr uint32_t SWEEP_ROWS = WARP * TILE_ROWS;

/* A slot that has work in it. */
struct Item
{
	uint32_t probe_tile;
	uint32_t first_build_tile;
	uint32_t build_tiles; /* a mask of the run's tiles that may hold a match */
};

static_assert(RUN_TILES <= 32, "Item::build_tiles has a bit for each tile of a run");
static_assert(sizeof(Item) == 12, "engine/plan/tiles.c counts on this size");

struct Interval
{
	double low;
	double high;
};

/* A bounding box has an interval for each axis that the directory splits on, and then these. */
enum ExtraAxis
{
	GROUP_AXIS,
	KEY_AXIS,
	EXTRA_AXES
};

/* Bounding boxes, stored axis by axis. */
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

	/* The slots of the pass given to aim(). Before that, the most that any pass has. */
	uint64_t slot_count() const;

	void aim(const Pass &pass);

	/* Appends to items the slots from first_slot on that have work, and counts them in *listed. */
	void list(const Stream &stream, uint64_t first_slot, uint32_t slots, Item *items,
			  uint32_t *listed) const;

	/* Filter::find_homes(): the middle of the build tile whose box is nearest. */
	Array<uint32_t> find_homes() const;

  private:
	Context &context;
	const DirectorySide &probe;
	const DirectorySide &build;
	const Array<double> reaches; /* each probe tile's largest radius, in the images' units */
	Pass pass = {};
};

} // namespace gj
