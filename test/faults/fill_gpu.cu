/*
 * fill_gpu.cu
 *		Takes all the memory of every GPU, prints a line, and exits when its input closes.
 *
 * It keeps taking what other processes give back meanwhile. Managed memory is no use here, and can
 * hang a device that is full.
 */
#include <cuda_runtime.h>
#include <poll.h>

#include <cstdio>

constexpr size_t SMALLEST_BYTES = 64 << 10;

static void
fill(int device)
{
	size_t free = 0;
	size_t total = 0;
	void *memory;

	if (cudaSetDevice(device) != cudaSuccess || cudaMemGetInfo(&free, &total) != cudaSuccess)
		return;
	for (size_t bytes = free; bytes >= SMALLEST_BYTES;)
		if (cudaMalloc(&memory, bytes) != cudaSuccess)
			bytes /= 2;
}

int
main()
{
	pollfd input = {0, POLLIN, 0};
	int devices = 0;

	if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0)
		return 1;
	for (bool first = true; first || poll(&input, 1, 20) == 0; first = false)
	{
		for (int device = 0; device < devices; device++)
			fill(device);
		if (first)
		{
			puts("full");
			fflush(stdout);
		}
	}
	return 0;
}
