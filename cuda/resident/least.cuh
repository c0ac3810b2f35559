/*
 * least.cuh
 *		One block finds the least few of many numbers, a byte of the last of them at a time.
 */
#pragma once

#include "cuda/runtime/primitives.cuh"
#include "cuda/runtime/warp.cuh"

namespace gj
{

/* As for a double. */
__device__ __forceinline__ uint32_t
sortable(float value)
{
	int bits = __float_as_int(value);

	return bits ^ (bits >> 31 | INT32_MIN);
}

template <typename Key>
struct Selection
{
	static constexpr int DIGITS = 256;

	uint32_t counts[DIGITS]; /* by their next byte, of the keys that begin like the last */
	Key last;                /* what is known of it */
	uint32_t missing;        /* keys to take among those */
	bool takes_all;          /* of those, so no further byte matters */
	uint32_t below;
	uint32_t tied;

	/* One warp decides the last key's byte at shift. */
	__device__ void choose_digit(int shift)
	{
		constexpr int EACH = DIGITS / WARP;
		uint32_t wanted = missing;
		uint32_t own = 0;

		for (int i = 0; i < EACH; i++)
			own += counts[lane_id() * EACH + i];

		uint32_t before = warp_running_sum(own) - own;
		int digit = lane_id() * EACH;

		__syncwarp();
		if (before >= wanted || before + own < wanted)
			return;
		for (; before + counts[digit] < wanted; digit++)
			before += counts[digit];
		last |= Key(digit) << shift;
		missing = wanted - before;
		takes_all = counts[digit] == wanted - before;
	}
};

/*
 * Calls keep(slot, index) for the wanted least of count values, with each slot below wanted once.
 * Ties fall as they may. wanted is from 1 to count. All the block's threads must call.
 */
template <typename Value, typename Keep>
__device__ __forceinline__ void
keep_least(const Value *values, uint32_t count, uint32_t wanted, Keep keep)
{
	using Key = decltype(sortable(Value()));
	constexpr int DIGITS = Selection<Key>::DIGITS;
	__shared__ Selection<Key> found;
	Key known = 0; /* the bits of found.last */
	bool is_decided = false;

	if (threadIdx.x == 0)
	{
		found.last = found.below = found.tied = 0;
		found.missing = wanted;
	}
	for (int shift = 8 * sizeof(Key) - 8; shift >= 0 && !is_decided; shift -= 8)
	{
		for (int digit = threadIdx.x; digit < DIGITS; digit += blockDim.x)
			found.counts[digit] = 0;
		__syncthreads();

		Key last = found.last;

#pragma unroll 8
		for (uint32_t index = threadIdx.x; index < count; index += blockDim.x)
			if (Key key = sortable(__ldg(values + index)); (key & known) == last)
				atomicAdd(&found.counts[key >> shift & (DIGITS - 1)], 1u);
		__syncthreads();
		if (threadIdx.x < WARP)
			found.choose_digit(shift);
		__syncthreads();
		known |= Key(DIGITS - 1) << shift;
		is_decided = found.takes_all;
	}

	Key last = found.last;
	uint32_t missing = found.missing;

#pragma unroll 8
	for (uint32_t index = threadIdx.x; index < count; index += blockDim.x)
		if (Key key = sortable(__ldg(values + index)) & known; key < last)
			keep(atomicAdd(&found.below, 1u), index);
		else if (key == last)
			if (uint32_t place = atomicAdd(&found.tied, 1u); place < missing)
				keep(wanted - 1 - place, index);
}

/* The greatest of the threads' values, for the first thread. All the block's threads must call. */
__device__ __forceinline__ double
block_greatest(double value)
{
	__shared__ double of_warp[WARP];

	for (int step = 1; step < WARP; step *= 2)
		value = fmax(value, __shfl_xor_sync(ALL_LANES, value, step));
	if (lane_id() == 0)
		of_warp[threadIdx.x / WARP] = value;
	__syncthreads();
	for (unsigned warp = 1; threadIdx.x == 0 && warp < blockDim.x / WARP; warp++)
		value = fmax(value, of_warp[warp]);
	return value;
}

} // namespace gj
