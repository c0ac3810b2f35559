/*
 * link_rate.cu
 *		link-rate: prints the best rates at which pinned host memory is read.
 *
 * They are in bytes a second: by a kernel, by a copy, by a kernel that writes as much back, and by
 * copies of a result buffer's size while as many go the other way.
 */
#include <chrono>
#include <cstdio>

#include "cuda/runtime/runtime.cuh"

using namespace gj;

constexpr size_t BYTES = size_t(512) << 20;
constexpr int RUNS = 5;

/* Only the engine watches for calls that hang. */
void
gj_device_call_begin(GjDeviceCall *, bool)
{
}

void
gj_device_call_end(GjDeviceCall *)
{
}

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
copy_in_kernel(const Stream &stream, const void *source, void *target)
{
	auto from = static_cast<const uint4 *>(source);
	auto to = static_cast<uint4 *>(target);

	for_each(stream, BYTES / sizeof(uint4), [=] __device__(size_t i) { to[i] = from[i]; });
}

static void
copy_both_ways(const Stream &in, const Stream &out, const char *from, char *device, char *to)
{
	for (size_t at = 0; at < BYTES; at += GJ_BUFFER_BYTES)
	{
		GJ_CUDA(cudaMemcpyAsync(device + at, from + at, GJ_BUFFER_BYTES, cudaMemcpyDefault, in));
		GJ_CUDA(
			cudaMemcpyAsync(to + at, device + BYTES + at, GJ_BUFFER_BYTES, cudaMemcpyDefault, out));
	}
	out.wait();
}

static void
measure()
{
	Stream stream;
	Stream back;
	char *host = nullptr;
	char *other = nullptr;
	char *device = nullptr;

	GJ_CUDA(cudaMallocHost(&host, BYTES));
	GJ_CUDA(cudaMallocHost(&other, BYTES));
	GJ_CUDA(cudaMalloc(&device, 2 * BYTES));
	memset(host, 1, BYTES);

	double reading = best_rate(stream, [&] { copy_in_kernel(stream, host, device); });
	double copying = best_rate(
		stream,
		[&] { GJ_CUDA(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, stream)); });
	double both_ways = best_rate(stream, [&] { copy_in_kernel(stream, host, other); });
	double two_copies =
		best_rate(stream, [&] { copy_both_ways(stream, back, host, device, other); });

	printf("%.0f %.0f %.0f %.0f\n", reading, copying, both_ways, two_copies);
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
