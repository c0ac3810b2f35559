/*
 * warp.cuh
 *		Things that the 32 lanes of a warp do together. All 32 must call.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"

namespace gj
{

__device__ __forceinline__ int
lane_id()
{
	return threadIdx.x % WARP;
}

/* How many lanes below this one are set in a ballot. */
__device__ __forceinline__ int
lanes_before(uint32_t ballot)
{
	return __popc(ballot & ((1u << lane_id()) - 1));
}

/* Adds to a counter once for the whole warp. Every lane gets the old value. */
template <typename T>
__device__ __forceinline__ T
warp_reserve(T *counter, uint32_t amount)
{
	T before = 0;

	if (lane_id() == 0)
		before = atomicAdd(counter, T(amount));
	return __shfl_sync(ALL_LANES, before, 0);
}

/* The sum of value over each team of so many neighbouring lanes, for all of them. */
template <typename T>
__device__ __forceinline__ T
warp_sum(T value, int team = WARP)
{
	for (int step = team / 2; step > 0; step /= 2)
		value += __shfl_xor_sync(ALL_LANES, value, step);
	return value;
}

/* Adds every lane's amount to a counter. */
__device__ __forceinline__ void
warp_add(unsigned long long *counter, unsigned long long amount)
{
	amount = warp_sum(amount);
	if (lane_id() == 0 && amount != 0)
		atomicAdd(counter, amount);
}

/* The sum of value over this lane and those below it. */
__device__ __forceinline__ uint32_t
warp_running_sum(uint32_t value)
{
	for (int step = 1; step < WARP; step *= 2)
	{
		uint32_t below = __shfl_up_sync(ALL_LANES, value, step);

		value += lane_id() >= step ? below : 0;
	}
	return value;
}

/* Takes amount slots of an array for each lane, in the lanes' order, and returns its first. */
__device__ __forceinline__ uint32_t
warp_take_slots(uint32_t *taken, uint32_t amount)
{
	uint32_t through = warp_running_sum(amount);
	uint32_t total = __shfl_sync(ALL_LANES, through, WARP - 1);

	return total > 0 ? warp_reserve(taken, total) + through - amount : 0;
}

/* Bit j of lane i becomes bit i of lane j, by swapping ever smaller corners of the matrix. */
__device__ __forceinline__ uint32_t
warp_transpose(uint32_t bits)
{
	uint32_t low = 0x0000ffffu;

#pragma unroll
	for (int step = WARP / 2; step > 0; step /= 2, low ^= low << step)
	{
		uint32_t other = __shfl_xor_sync(ALL_LANES, bits, step);

		bits = lane_id() & step ? (bits & ~low) | (other >> step & low)
								: (bits & low) | (other << step & ~low);
	}
	return bits;
}

/* Appends a number's sign to a mask, as its lowest bit, in one instruction. */
__device__ __forceinline__ uint32_t
append_sign(uint32_t mask, float value)
{
	return __funnelshift_l(__float_as_uint(value), mask, 1);
}

__device__ __forceinline__ uint32_t
append_sign(uint32_t mask, int value)
{
	return __funnelshift_l(uint32_t(value), mask, 1);
}

__device__ __forceinline__ uint32_t
append_sign(uint32_t mask, double value)
{
	return __funnelshift_l(uint32_t(__double_as_longlong(value) >> 32), mask, 1);
}

/* Clears the lowest set bit of a mask, and returns its index. */
__device__ __forceinline__ int
pop_bit(uint32_t &mask)
{
	int bit = __ffs(mask) - 1;

	mask &= mask - 1;
	return bit;
}

} // namespace gj
