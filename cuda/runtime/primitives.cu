/*
 * primitives.cu
 *		Every use of CUB, in one file because it is slow to compile.
 */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/runtime/primitives.cuh"

namespace gj
{

/* CUB's calls are made twice: to learn the scratch space that they need, and with it. */
template <typename Call>
static void
with_scratch(Context &context, Call call)
{
	size_t bytes = 0;

	GJ_CUDA_LOADING(call(nullptr, bytes));

	Array<char> scratch(context, std::max<size_t>(bytes, 1));

	GJ_CUDA_LOADING(call(scratch.data(), bytes));
}

void
sort_pairs(Context &context, Array<uint64_t> &keys, Array<uint32_t> &values, int bits)
{
	Array<uint32_t> other_values(context, values.size());
	Array<uint64_t> other_keys(context, keys.size());
	cub::DoubleBuffer<uint32_t> value_pair(values, other_values);
	cub::DoubleBuffer<uint64_t> key_pair(keys, other_keys);

	with_scratch(context,
				 [&](void *scratch, size_t &bytes)
				 {
					 return cub::DeviceRadixSort::SortPairs(scratch, bytes, key_pair, value_pair,
															int(values.size()), 0, bits,
															context.stream);
				 });
	if (value_pair.Current() != values)
		values = std::move(other_values);
	if (key_pair.Current() != keys)
		keys = std::move(other_keys);
}

void
exclusive_sum(Context &context, uint32_t *values, size_t count)
{
	with_scratch(context,
				 [&](void *scratch, size_t &bytes)
				 {
					 return cub::DeviceScan::ExclusiveSum(scratch, bytes, values, values,
														  int(count), context.stream);
				 });
}

} // namespace gj
