/*
 * primitives.cuh
 *		Sorting, selecting and searching on the GPU.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"

namespace gj
{

/* An array of the numbers from 0 to count - 1. */
inline Array<uint32_t>
count_up(Context &context, uint32_t count)
{
	Array<uint32_t> numbers(context, count);
	uint32_t *number = numbers;

	for_each(context.stream, count, [=] __device__(uint32_t index) { number[index] = index; });
	return numbers;
}

/* Sorts keys by their lowest bits bits, and values with them. The sort is stable. */
void sort_pairs(Context &context, Array<uint64_t> &keys, Array<uint32_t> &values, int bits);

/* Replaces each of count values with the sum of those before it. */
void exclusive_sum(Context &context, uint32_t *values, size_t count);

/* The indexes below count that pass a test, in order, followed by count itself. */
template <typename Test>
Array<uint32_t>
select_indexes(Context &context, uint32_t count, Test test)
{
	Array<uint32_t> places(context, size_t(count) + 1);
	uint32_t *place = places;

	for_each(context.stream, places.size(),
			 [=] __device__(uint32_t index) { place[index] = index < count && test(index); });
	exclusive_sum(context, place, places.size());

	Array<uint32_t> selection(context, size_t(context.stream.read(place + count)) + 1);
	uint32_t *selected = selection;

	for_each(context.stream, places.size(),
			 [=] __device__(uint32_t index)
			 {
				 if (index == count || place[index + 1] != place[index])
					 selected[place[index]] = index;
			 });
	return selection;
}

struct Range
{
	uint32_t begin;
	uint32_t end;

	__device__ uint32_t size() const { return end - begin; }
};

/* The first index in [begin, end) that fails a test which all before it pass, or end. */
template <typename Test>
__device__ __forceinline__ uint32_t
partition_point(uint32_t begin, uint32_t end, Test test)
{
	while (begin < end)
	{
		uint32_t middle = begin + (end - begin) / 2;

		if (test(middle))
			begin = middle + 1;
		else
			end = middle;
	}
	return begin;
}

/* An unsigned integer that sorts as value does. */
__device__ __forceinline__ uint64_t
sortable(double value)
{
	uint64_t bits = __double_as_longlong(value);

	return bits >> 63 ? ~bits : bits | uint64_t(1) << 63;
}

/* The bits needed for the numbers from 0 to largest. */
inline int
bits_for(uint64_t largest)
{
	return 64 - __builtin_clzll(largest | 1);
}

} // namespace gj
