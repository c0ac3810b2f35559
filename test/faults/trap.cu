/*
 * trap.cu
 *		A real fault, which touches no memory and no other process.
 */
#include "cuda/runtime.cuh"
#include "stages.h"

static __global__ void
trap_kernel(int)
{
	__trap();
}

void
trap_gpu(void)
{
	try
	{
		gj::use_device();
		gj::launch(trap_kernel, {nullptr, 1, 1}, 0);
		cudaDeviceSynchronize();
	}
	catch (const gj::CudaFailure &)
	{
		/* Then the context is spoiled already. */
	}
}
