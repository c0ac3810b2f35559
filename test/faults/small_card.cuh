/*
 * small_card.cuh
 *		Makes any GPU answer as a GeForce RTX 4060 does, and refuse what that card would.
 *
 * With SMALL_CARD=1 this comes before every file of cuda/, which is then compiled from Ampere's PTX
 * and so has none of Hopper's instructions. The kernels still run at the real card's speed.
 */
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

namespace small_card
{

constexpr int MULTIPROCESSORS = 24;
constexpr size_t MEMORY_BYTES = size_t(8) << 30;
constexpr int SHARED_BYTES = 99 << 10;

inline cudaError_t
get_properties(cudaDeviceProp *properties, int device)
{
	cudaError_t error = cudaGetDeviceProperties(properties, device);

	properties->major = 8;
	properties->minor = 9;
	properties->multiProcessorCount = MULTIPROCESSORS;
	properties->totalGlobalMem = MEMORY_BYTES;
	return error;
}

inline cudaError_t
get_attribute(int *value, cudaDeviceAttr attribute, int device)
{
	cudaError_t error = cudaDeviceGetAttribute(value, attribute, device);

	if (attribute == cudaDevAttrClockRate)
		*value = 2'460'000;
	else if (attribute == cudaDevAttrMemoryClockRate)
		*value = 8'500'000;
	else if (attribute == cudaDevAttrGlobalMemoryBusWidth)
		*value = 128;
	else if (attribute == cudaDevAttrSingleToDoublePrecisionPerfRatio)
		*value = 64;
	return error;
}

/* The card's memory, less the bytes that this process's pool has reserved, or has in use. */
inline size_t
memory_less(cudaMemPoolAttr taken)
{
	int device = 0;
	cudaMemPool_t pool;
	uint64_t bytes = 0;

	if (cudaGetDevice(&device) == cudaSuccess &&
		cudaDeviceGetDefaultMemPool(&pool, device) == cudaSuccess)
		cudaMemPoolGetAttribute(pool, taken, &bytes);
	return MEMORY_BYTES - std::min<size_t>(bytes, MEMORY_BYTES);
}

inline cudaError_t
get_memory(size_t *free, size_t *total)
{
	cudaError_t error = cudaMemGetInfo(free, total);

	*free = std::min(*free, memory_less(cudaMemPoolAttrReservedMemCurrent));
	*total = MEMORY_BYTES;
	return error;
}

template <typename Value>
cudaError_t
allocate(Value **memory, size_t bytes, cudaStream_t stream)
{
	return bytes > memory_less(cudaMemPoolAttrUsedMemCurrent)
			   ? cudaErrorMemoryAllocation
			   : cudaMallocAsync(memory, bytes, stream);
}

template <typename Kernel>
cudaError_t
set_kernel_attribute(Kernel kernel, cudaFuncAttribute attribute, int value)
{
	return attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value > SHARED_BYTES
			   ? cudaErrorInvalidValue
			   : cudaFuncSetAttribute(kernel, attribute, value);
}

} // namespace small_card

#undef cudaGetDeviceProperties
#define cudaGetDeviceProperties small_card::get_properties
#define cudaDeviceGetAttribute small_card::get_attribute
#define cudaMemGetInfo small_card::get_memory
#define cudaMallocAsync small_card::allocate
#define cudaFuncSetAttribute small_card::set_kernel_attribute
