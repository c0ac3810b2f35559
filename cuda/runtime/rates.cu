/*
 * rates.cu
 *		A GPU's peak rates, from its clocks, its multiprocessors and its memory bus.
 */
#include "cuda/runtime/runtime.cuh"

namespace gj
{
namespace
{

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
	return rates;
}

} // namespace gj
