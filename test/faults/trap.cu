/*
 * trap.cu
 *		Makes the CUDA runtime answer as it does once a kernel has trapped or the card has hung.
 *
 * The linker puts these wrappers around the calls that give the GPU work or wait for it. The device
 * itself must never fault: many real traps at once may leave it unusable until it is reset.
 *
 * While the data directory has a file no-pools, the card seems to have no memory pools.
 */
#include <cuda_runtime.h>
#include <unistd.h>

#include <atomic>

#include "stages.h"

#define WRAPPED(name, ...)                                                                         \
	extern "C" cudaError_t __real_##name(__VA_ARGS__);                                             \
	extern "C" cudaError_t __wrap_##name(__VA_ARGS__)

constexpr cudaError_t STICKY_ERROR = cudaErrorLaunchFailure;

static std::atomic<bool> trapped;
static std::atomic<bool> hung;

void
trap_gpu(void)
{
	trapped = true;
}

void
hang_gpu(void)
{
	hung = true;
}

WRAPPED(cudaDeviceGetAttribute, int *value, cudaDeviceAttr attribute, int device)
{
	cudaError_t error = __real_cudaDeviceGetAttribute(value, attribute, device);

	if (attribute == cudaDevAttrMemoryPoolsSupported && access("no-pools", F_OK) == 0)
		*value = 0;
	return error;
}

WRAPPED(cudaDeviceSynchronize, void)
{
	cudaError_t error = __real_cudaDeviceSynchronize();

	return trapped ? STICKY_ERROR : error;
}

/* A trap ends all work, so whoever hears of one may free the memory that kernels were using. */
static cudaError_t
refuse()
{
	__real_cudaDeviceSynchronize();
	return STICKY_ERROR;
}

WRAPPED(cudaStreamSynchronize, cudaStream_t stream)
{
	cudaError_t error = __real_cudaStreamSynchronize(stream);

	while (hung)
		pause();
	return trapped ? refuse() : error;
}

WRAPPED(cudaMallocAsync, void **memory, size_t bytes, cudaStream_t stream)
{
	return trapped ? refuse() : __real_cudaMallocAsync(memory, bytes, stream);
}

WRAPPED(cudaMemsetAsync, void *to, int value, size_t bytes, cudaStream_t stream)
{
	return trapped ? refuse() : __real_cudaMemsetAsync(to, value, bytes, stream);
}

WRAPPED(cudaMemcpyAsync, void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
		cudaStream_t stream)
{
	return trapped ? refuse() : __real_cudaMemcpyAsync(to, from, bytes, kind, stream);
}

WRAPPED(cudaLaunchKernel, const void *kernel, dim3 blocks, dim3 threads, void **arguments,
		size_t shared_bytes, cudaStream_t stream)
{
	if (!trapped)
		return __real_cudaLaunchKernel(kernel, blocks, threads, arguments, shared_bytes, stream);

	/* The runtime rejects an empty grid. That sets its last error, which is where CUB looks. */
	__real_cudaLaunchKernel(kernel, dim3(0), threads, arguments, shared_bytes, stream);
	return refuse();
}
