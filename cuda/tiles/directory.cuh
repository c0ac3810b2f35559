/*
 * directory.cuh
 *		The quantile directory, and the work that it leaves for a tile kernel.
 *
 * Both sides are cut into tiles of consecutive places, and the build's tiles into runs. A slot is
 * one probe tile with one run. A scan is a directory with no axis but the group.
 */
#pragma once

#include "cuda/filter.cuh"

namespace gj
{

constexpr uint32_t TILE_ROWS = 128;
constexpr uint32_t RUN_TILES = 32;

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

/* Bounding boxes of points, by axis and then by box. The group's rank is one more axis. */
struct Boxes
{
	Array<Interval> of_tiles;
	Array<Interval> of_runs;
};

class Directory
{
  public:
	Directory(Context &context, const Sides<Table> &tables);

	uint64_t slot_count() const;

	/* Appends the items of so many slots to a list, and adds their number to *listed. */
	void list(const Stream &stream, uint64_t first_slot, uint32_t slots, Item *items,
			  uint32_t *listed) const;

  private:
	const Context &context;
	const uint32_t probe_tiles;
	const uint32_t build_tiles;
	const Sides<Boxes> boxes;
};

} // namespace gj
