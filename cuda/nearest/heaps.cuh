/*
 * heaps.cuh
 *		The best k that each probe row has met, and the radius within which a better one must lie.
 */
#pragma once

#include "cuda/pipeline.cuh"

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

	__device__ Neighbor *heap(uint32_t place) const { return neighbors + size_t(place) * k; }
};

class Heaps
{
  public:
	/* Empty, with radii at the rows' eps. A pass is expected to find so many pairs a row. */
	Heaps(Context &context, Filter &filter, double pairs_per_row, int offers_per_pair = 1);

	HeapsView view() const { return {neighbors, sizes, radii, uint32_t(context.join.k)}; }

	/* Offers each row the pairs within its radius. No pair may be offered twice. */
	void gather(uint32_t every = 1, uint32_t except = 0);

	/*
	 * Offers each pair to both of its rows, for a build side that probes itself. Within a group, no
	 * radius may be larger than the one at the place before. A pair makes two offers.
	 */
	void gather_both_ways();

	/* Counts for each row the pairs that are surely within a radius. */
	Array<uint32_t> count_within(double eps);

	/* Ranks and returns all that the heaps hold. */
	void publish_all();

	/* The last thing to do with the heaps. */
	Array<double> take_radii() { return std::move(radii); }

  private:
	Context &context;
	const Filter &filter;
	Array<Neighbor> neighbors;
	Array<uint32_t> sizes; /* and one more, for their sum */
	Array<double> radii;
	Array<uint32_t> newest_offers;
	Pipeline pipeline;
};

} // namespace gj
