/*
 * heaps.cuh
 *		The best k that each probe row has met, and the radius within which a better one must lie.
 */
#pragma once

#include "cuda/pipeline/pipeline.cuh"

namespace gj
{

struct alignas(16) Neighbor
{
	double distance;
	int64_t id;
};

/* Each place has a heap of at most k, with the last in rank on top. */
struct HeapsView
{
	Neighbor *neighbors;
	uint32_t *sizes;
	double *radii; /* never grow; a negative one leaves the row out */
	uint32_t k;
	const uint32_t *row_at; /* if the neighbours are kept by row, and not by place */

	__device__ Neighbor *heap(uint32_t place) const
	{
		return neighbors + size_t(row_at != nullptr ? row_at[place] : place) * k;
	}
};

class Heaps
{
  public:
	/* Empty, with radii at the rows' eps. A pass is expected to find so many pairs a row. */
	Heaps(Context &context, Filter &filter, uint32_t k, double pairs_per_row);

	/* For gather_both_ways(), in the caller's room for the join's k of each row of the table. */
	Heaps(Context &context, Filter &filter, Neighbor *by_row, double pairs_per_row);

	HeapsView view() const
	{
		if (by_row != nullptr)
			return {by_row, sizes, radii, k, filter.probe().row_at};
		return {by_place, sizes, radii, k, nullptr};
	}

	/* Offers each row the pairs within its radius. No pair may be offered twice. */
	void gather(uint32_t every = 1, uint32_t except = 0);

	/*
	 * For a build side that probes itself: offers each pair with a row in Pass::front to both of
	 * its rows. Within a group, no radius may be larger than the one at the place before.
	 */
	void gather_both_ways(uint32_t front);

	/* Counts for each row the pairs that are surely within a radius. */
	Array<uint32_t> count_within(double eps);

	/* Ranks and returns all that the heaps of the first so many places hold. Spoils the sizes. */
	void publish_first(uint32_t places);
	void publish_all() { publish_first(filter.probe().count()); }

	/* The last thing to do with the heaps. */
	Array<double> take_radii() { return std::move(radii); }

  private:
	Heaps(Context &context, Filter &filter, uint32_t k, Neighbor *by_row, double pairs_per_row);

	Context &context;
	const Filter &filter;
	const uint32_t k;
	Neighbor *const by_row;
	Array<Neighbor> by_place; /* unless there is that */
	Array<uint32_t> sizes;    /* and one more, for their sum */
	Array<double> radii;
	Array<uint32_t> newest_offers;
	Pipeline pipeline;
};

} // namespace gj
