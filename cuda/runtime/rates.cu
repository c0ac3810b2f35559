/*
 * rates.cu
 *		A GPU's peak rates, from its clocks, its multiprocessors, its memory bus and a timed copy.
 */
#include <algorithm>
#include <cstring>

#include "cuda/runtime/runtime.cuh"

namespace gj
{
namespace
{

/* Long enough that the start of a copy hardly counts. */
constexpr size_t TIMED_BYTES = 8 << 20;
constexpr int TIMED_COPIES = 3;

/* 0 if CUDA does not say. */
double
attribute(cudaDeviceAttr name, int ordinal)
{
	int value = 0;

	if (cudaDeviceGetAttribute(&value, name, ordinal) != cudaSuccess)
		cudaGetLastError();
	return value;
}

/* A multiprocessor's float16 multiply-adds in a cycle, with the instructions that we use on it. */
double
products_per_cycle(int capability)
{
	if (capability == 90)
		return 2048;
	return capability == 80 || capability / 10 == 10 ? 1024 : 512;
}

/* 0 if CUDA fails. */
double
copy_rate(void *device, const void *host, cudaEvent_t began, cudaEvent_t ended)
{
	float milliseconds = 0;
	bool is_timed =
		cudaEventRecord(began) == cudaSuccess &&
		cudaMemcpyAsync(device, host, TIMED_BYTES, cudaMemcpyHostToDevice) == cudaSuccess &&
		cudaEventRecord(ended) == cudaSuccess && cudaEventSynchronize(ended) == cudaSuccess &&
		cudaEventElapsedTime(&milliseconds, began, ended) == cudaSuccess;

	return is_timed && milliseconds > 0 ? TIMED_BYTES / (milliseconds * 1e-3) : 0;
}

/* CUDA reports neither the link's width nor its speed. 0 if the GPU has no room for a copy. */
double
link_rate()
{
	void *host = nullptr;
	void *device = nullptr;
	cudaEvent_t events[2] = {};
	double best = 0;

	if (cudaMalloc(&device, TIMED_BYTES) == cudaSuccess &&
		cudaMallocHost(&host, TIMED_BYTES) == cudaSuccess &&
		cudaEventCreate(&events[0]) == cudaSuccess && cudaEventCreate(&events[1]) == cudaSuccess)
	{
		memset(host, 0, TIMED_BYTES);
		for (int copy = 0; copy < TIMED_COPIES; copy++)
			best = std::max(best, copy_rate(device, host, events[0], events[1]));
	}
	for (cudaEvent_t event : events)
		if (event != nullptr)
			cudaEventDestroy(event);
	cudaFreeHost(host);
	cudaFree(device);
	cudaGetLastError();
	return best;
}

} // namespace

GjGpuRates
rates_of(int ordinal, const GjDeviceInfo &info)
{
	double cycles = info.units * attribute(cudaDevAttrClockRate, ordinal) * 1e3;
	double transfers = 2 * attribute(cudaDevAttrMemoryClockRate, ordinal) * 1e3;
	double ratio = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal);
	GjGpuRates rates = {};

	rates.of[GJ_GPU_FLOATS] = cycles * (info.capability == 80 ? 64 : 128);
	rates.of[GJ_GPU_DOUBLES] = ratio > 0 ? rates.of[GJ_GPU_FLOATS] / ratio : 0;
	rates.of[GJ_GPU_PRODUCTS] = cycles * products_per_cycle(info.capability);
	rates.of[GJ_GPU_BYTES] = transfers * attribute(cudaDevAttrGlobalMemoryBusWidth, ordinal) / 8;
	rates.of[GJ_GPU_LINK] = GJ_WATCHED(link_rate());
	return rates;
}

} // namespace gj
