/*
 * kernel.cuh
 *		What the tile kernels share: their arguments, taking items, and queueing candidates.
 */
#pragma once

#include "cuda/runtime/warp.cuh"
#include "cuda/tiles/directory.cuh"

namespace gj
{

/* The size of an image, from which a row's constants (see Arithmetic) are made. */
struct ImageSize
{
	GjImageSums sums;
	double length; /* under the filter's norm */
};

struct TileImages
{
	Array<char> values; /* padded to whole tiles; their type and layout are the kernel's */
	Array<ImageSize> sizes;
};

enum class SumType
{
	FLOAT,
	DOUBLE,
	INTEGER, /* of bit counts */
	SKETCH   /* integers too */
};

/*
 * A filter of products passes a pair if a . b - build constant >= probe constant. Any other has no
 * build constant, and passes it if minus its sum is >= the probe constant.
 */
struct Arithmetic
{
	const char *name;
	bool products;
	SumType sum_type; /* which the constants have too */
	double unit;
};

/* Each row's constant, by sorted index. Defined in constants.cu. */
Array<char> make_build_constants(Context &context, const Arithmetic &arithmetic,
								 const TileImages &images);
Array<char> make_probe_constants(Context &context, const Arithmetic &arithmetic,
								 const TileImages &images, uint32_t count, Radii eps);

/* Those of gj_sure_probe_constant() and gj_sure_build_constant(), for products of halves. */
struct SureConstants
{
	Array<float> probe;
	Array<float> build;
};

SureConstants make_sure_constants(Context &context, const Arithmetic &arithmetic,
								  const TileImages &probe, const TileImages &build,
								  const float *probe_constants, Radii eps);

struct TileJob
{
	const void *probe_values;
	const void *build_values;
	const void *probe_constants;
	const void *build_constants;
	uint32_t probe_rows;
	uint32_t build_rows;
	int width; /* values in an image, padding included */

	/* The slice may take the items from first up to, but not including, limit or *listed. */
	const Item *items;
	const uint32_t *listed;
	uint32_t first;
	uint32_t limit;
	Findings findings;

	/* SureConstants, or null if no candidate is to be marked SURELY_IN. */
	const float *sure_probe;
	const float *sure_build;
};

struct TileKernel
{
	Arithmetic arithmetic;
	TileImages (*make_images)(Context &context, const Side &side, int width);
	int width;
	void (*function)(TileJob);
	unsigned blocks;
	unsigned threads;
	size_t shared_bytes;
	bool in_panels;  /* for tensor cores: which of the layouts of operands.cuh */
	bool tells_sure; /* whether it reads TileJob::sure_probe */
};

/* These multiply so many halves, or twice as many bytes of a sketch. They make only halves. */
TileKernel mma_kernel_for(Context &context, int halves, SumType type);
TileKernel wgmma_kernel_for(Context &context, int halves, SumType type);

TileKernel cores_kernel_for(Context &context);

/* Whether this GPU, and this build, can run the wgmma kernel. */
bool has_wgmma(Context &context);

/*
 * One thread takes the next item for its block, which must then finish it. An item with no tiles
 * ends the slice. Taking stops once the buffer is half full, to leave room for the items in hand.
 * Tally::taken counts the attempts, and Tally::flag says that the list has run out.
 */
__device__ __forceinline__ Item
take_item(const TileJob &job, long long deadline)
{
	Tally *tally = job.findings.tally;

	if (*const_cast<volatile unsigned long long *>(&tally->reserved) > job.findings.capacity / 2 ||
		clock64() > deadline)
		return {};

	uint32_t index = job.first + atomicAdd(&tally->taken, 1u);

	if (index >= min(*job.listed, job.limit))
	{
		if (*job.listed <= job.limit)
			tally->flag = 1;
		return {};
	}

	Item item = job.items[index];
	uint32_t build_end = (item.first_build_tile + RUN_TILES - __clz(item.build_tiles)) * TILE_ROWS;
	uint32_t build_rows =
		__popc(item.build_tiles) * TILE_ROWS - (max(build_end, job.build_rows) - job.build_rows);

	atomicAdd(&tally->looked_at,
			  1ull * build_rows * min(TILE_ROWS, job.probe_rows - item.probe_tile * TILE_ROWS));
	return item;
}

/* take_item() for a block whose threads all call. */
__device__ __forceinline__ Item
block_take_item(const TileJob &job, long long deadline)
{
	__shared__ Item item;

	__syncthreads();
	if (threadIdx.x == 0)
		item = take_item(job, deadline);
	__syncthreads();
	return item;
}

/* Gathers a warp's candidates in shared memory, so that few atomics reach the global buffer. */
class CandidateQueue
{
  public:
	static constexpr int SLOTS = 256;

	__device__ CandidateQueue(Candidate *slots, const Findings &findings)
		: slots(slots), findings(findings)
	{
	}

	/* Adds candidate_of(bit) for each bit in each lane's mask. All lanes must call. */
	template <typename CandidateOf>
	__device__ __forceinline__ void push(uint32_t mask, CandidateOf candidate_of)
	{
		for (uint32_t pushing; (pushing = __ballot_sync(ALL_LANES, mask != 0)) != 0;)
		{
			if (mask != 0)
				slots[count + lanes_before(pushing)] = candidate_of(pop_bit(mask));
			count += __popc(pushing);
			if (count > SLOTS - WARP)
				flush();
		}
	}

	/* What does not fit is dropped, and the whole slice is then done again. */
	__device__ __forceinline__ void flush()
	{
		if (count == 0)
			return;

		unsigned long long start = warp_reserve(&findings.tally->reserved, count);

		__syncwarp();
		if (start + count <= findings.capacity)
#pragma unroll 1
			for (int slot = lane_id(); slot < count; slot += WARP)
				findings.candidates[start + slot] = slots[slot];
		__syncwarp();
		count = 0;
	}

  private:
	Candidate *const slots;
	const Findings &findings;
	int count = 0;
};

/* A mask of 32 bits, in which bit i is set unless value_less_threshold(i) is negative. */
template <typename Difference>
__device__ __forceinline__ uint32_t
mask_of_passes(Difference value_less_threshold)
{
	uint32_t below = 0;

#pragma unroll
	for (int i = WARP - 1; i >= 0; i--)
		below = append_sign(below, value_less_threshold(i));
	return ~below;
}

} // namespace gj
