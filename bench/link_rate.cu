/*
 * link_rate.cu
 *		link-rate: prints the best rates at which pinned host memory is read.
 *
 * They are in bytes a second: by a kernel, by a copy, and by a kernel that writes as much back.
 */
#include <chrono>
#include <cstdio>

#include "cuda/runtime/runtime.cuh"

using namespace gj;

constexpr size_t BYTES = size_t(512) << 20;
constexpr int RUNS = 5;

template <typename Work>
static double
best_rate(const Stream &stream, Work work)
{
	using Clock = std::chrono::steady_clock;
	double best = 0;

	for (int run = 0; run < RUNS; run++)
	{
		Clock::time_point start = Clock::now();

		work();
		stream.wait();
		best = std::max(best, BYTES / std::chrono::duration<double>(Clock::now() - start).count());
	}
	return best;
}

static void
copy_in_kernel(const Stream &stream, const uint4 *from, uint4 *to)
{
	for_each(stream, BYTES / sizeof(uint4), [=] __device__(size_t i) { to[i] = from[i]; });
}

static void
measure()
{
	Stream stream;
	uint4 *host = nullptr;
	uint4 *other = nullptr;
	uint4 *device = nullptr;

	GJ_CUDA(cudaMallocHost(&host, BYTES));
	GJ_CUDA(cudaMallocHost(&other, BYTES));
	GJ_CUDA(cudaMalloc(&device, BYTES));
	memset(host, 1, BYTES);

	double reading = best_rate(stream, [&] { copy_in_kernel(stream, host, device); });
	double copying = best_rate(
		stream,
		[&] { GJ_CUDA(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, stream)); });
	double both_ways = best_rate(stream, [&] { copy_in_kernel(stream, host, other); });

	printf("%.0f %.0f %.0f\n", reading, copying, both_ways);
}

int
main()
{
	try
	{
		measure();
	}
	catch (const CudaFailure &failure)
	{
		fprintf(stderr, "%s: %s\n", failure.call, cudaGetErrorString(failure.error));
		return 1;
	}
	return 0;
}
