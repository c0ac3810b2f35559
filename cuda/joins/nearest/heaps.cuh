/*
 * heaps.cuh
 *		The best k that each probe row has met, and the radius within which a better one must lie.
 */
#pragma once

#include "cuda/pipeline/heap.cuh"
#include "cuda/pipeline/pipeline.cuh"

namespace gj
{

/* Each probe row has a heap of at most k, with the furthest on top. Arrays are by sorted index. */
struct HeapsView
{
	Neighbor *neighbors;
	uint32_t *sizes;
	double *radii; /* never grow; a negative one leaves the row out */
	uint32_t k;
	const uint32_t *row_at; /* if the neighbours are kept by row, and not by sorted index */

	__device__ Neighbor *heap(uint32_t place) const
	{
		return neighbors + size_t(row_at != nullptr ? row_at[place] : place) * k;
	}
};

class Heaps
{
  public:
	/* Empty heaps, with radii at the rows' eps. pairs_per_row is what a pass should find. */
	Heaps(Context &context, Filter &filter, uint32_t k, double pairs_per_row);

	/* Heaps for gather_both_ways(), kept in by_row, which has room for k for each table row. */
	Heaps(Context &context, Filter &filter, Neighbor *by_row, double pairs_per_row);

	HeapsView view() const
	{
		if (by_row != nullptr)
			return {by_row, sizes, radii, k, filter.probe().row_at};
		return {by_place, sizes, radii, k, nullptr};
	}

	/*
	 * Offers each row the pairs within its radius, in the tiles that every and except select (see
	 * Pass). No pair may be offered twice.
	 */
	void gather(uint32_t every = 1, uint32_t except = 0);

	/*
	 * For a build side that probes itself: offers each pair with a row in Pass::front to both of
	 * its rows. Within a group, no radius may be larger than that of the row before.
	 */
	void gather_both_ways(uint32_t front);

	/* Counts for each row the pairs that are surely within a radius. */
	Array<uint32_t> count_within(double eps);

	/* Ranks and publishes the neighbours of the first rows in sorted order. Spoils the sizes. */
	void publish_first(uint32_t places);
	void publish_all() { publish_first(filter.probe().count()); }

	/* Gives up the radii. The heaps cannot be used afterwards. */
	Array<double> take_radii() { return std::move(radii); }

  private:
	Heaps(Context &context, Filter &filter, uint32_t k, Neighbor *by_row, double pairs_per_row);

	Context &context;
	const Filter &filter;
	const uint32_t k;
	Neighbor *const by_row;
	Array<Neighbor> by_place; /* empty if by_row is set */
	Array<uint32_t> sizes;    /* with one extra entry, for their sum */
	Array<double> radii;
	Array<uint32_t> newest_offers;
	Pipeline pipeline;
};

} // namespace gj
