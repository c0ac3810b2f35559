/*
 * device.cu
 *		Finding the GPUs, their CUDA contexts, and the memory that outlives a join.
 */
#include <atomic>
#include <cstdio>
#include <mutex>

#include "cuda/runtime/spare.cuh"
#include "engine/runtime/log.h"

namespace gj
{
namespace
{

constexpr int OLDEST_CAPABILITY = 80;

std::mutex start_lock;
std::mutex open_lock;
std::mutex pin_lock;
std::atomic<bool> ready;
std::atomic<bool> broken;
std::atomic<uint32_t> left_out; /* GjGpuCheck.left_out of the first GPU, which holds for all */

/* By CUDA's ordinal. An entry is written once, under open_lock, and then its flag is set. */
GjGpuCheck checks[GJ_MAX_DEVICES];
std::atomic<bool> is_checked[GJ_MAX_DEVICES];

struct Gpu
{
	int ordinal;
	GjDeviceInfo info;
	std::atomic<bool> open;

	/* Once it is open. */
	cudaMemPool_t pool;
	GjGpuRates rates;
};

/* The GPUs that joins may use. They are listed again if the first of them fails its check. */
Gpu gpus[GJ_MAX_DEVICES];
std::atomic<int> gpu_count;

thread_local const Gpu *selected = gpus;

template <typename... Values>
GjDeviceInfo
unusable(GjDeviceInfo info, const char *format, Values... values)
{
	info.kind = GJ_DEVICE_GPU;
	info.usable = false;
	snprintf(info.reason, sizeof(info.reason), format, values...);
	return info;
}

GjDeviceInfo
describe_absence(cudaError_t error)
{
	int driver = 0;

	cudaDriverGetVersion(&driver);
	if (driver == 0)
		return unusable({}, "%s", "No NVIDIA driver is installed.");
	if (error == cudaErrorInsufficientDriver)
		return unusable(
			{}, "The driver supports CUDA %d.%d, but gpujoin was built with CUDA %d.%d.",
			driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
	return unusable({}, "CUDA found no GPU: %s.", cudaGetErrorString(error));
}

GjDeviceInfo
describe(int device)
{
	GjDeviceInfo info = {};
	cudaDeviceProp properties;
	int has_pools = 0;
	cudaError_t error = cudaGetDeviceProperties(&properties, device);

	if (error == cudaSuccess)
		error = cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device);
	if (error != cudaSuccess)
		return unusable(info, "CUDA could not describe the GPU: %s.", cudaGetErrorString(error));
	info.kind = GJ_DEVICE_GPU;
	info.usable = true;
	info.units = properties.multiProcessorCount;
	info.capability = properties.major * 10 + properties.minor;
	info.memory_bytes = int64_t(properties.totalGlobalMem);
	snprintf(info.name, sizeof(info.name), "%.63s", properties.name);
	if (info.capability < OLDEST_CAPABILITY)
		return unusable(info, "Its compute capability is %d.%d, and gpujoin needs 8.0 or later.",
						properties.major, properties.minor);
	if (!has_pools)
		return unusable(info, "%s",
						"It has no memory pools, which gpujoin needs. A virtual GPU has them only "
						"with unified memory switched on.");
	if (is_checked[device])
	{
		info.usable = checks[device].fitness == GJ_FITNESS_FIT;
		memcpy(info.reason, checks[device].reason, sizeof(info.reason));
	}
	return info;
}

/* Freed memory stays in the pool until gj_gpu_trim(), as mapping it again takes milliseconds. */
void
create_context(Gpu &gpu)
{
	uint64_t keep_all = UINT64_MAX;

	GJ_CUDA_LOADING(cudaSetDevice(gpu.ordinal));

	/* A thread that yields instead loses its core to a busy backend for a whole time slice. */
	GJ_CUDA(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
	GJ_CUDA(cudaDeviceGetDefaultMemPool(&gpu.pool, gpu.ordinal));
	GJ_CUDA(cudaMemPoolSetAttribute(gpu.pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
	gpu.rates = rates_of(gpu.ordinal, gpu.info);
	gpu.open = true;
	gj_log("opened GPU %d: %s, with %lld MB at %.0f GB/s, %.1f TFLOP/s in float64, "
		   "and a link of %.0f GB/s",
		   gpu.ordinal, gpu.info.name, static_cast<long long>(gpu.info.memory_bytes >> 20),
		   gpu.rates.of[GJ_GPU_BYTES] / 1e9, 2 * gpu.rates.of[GJ_GPU_DOUBLES] / 1e12,
		   gpu.rates.of[GJ_GPU_LINK] / 1e9);
}

/* Opens a GPU and checks it, unless that is done. With open_lock held. */
GjGpuCheck
open_and_check(Gpu &gpu)
{
	if (!gpu.open)
		create_context(gpu);
	if (is_checked[gpu.ordinal])
		return checks[gpu.ordinal];

	const Gpu *before = std::exchange(selected, &gpu);
	GjGpuCheck check = gj_check_gpu();

	selected = before;
	if (check.fitness == GJ_FITNESS_UNKNOWN)
		return check;

	/* An engine that has only opened the GPU holds no memory there. */
	GJ_CUDA(cudaDeviceSynchronize());
	GJ_CUDA(cudaMemPoolTrimTo(gpu.pool, 0));

	/* The GPUs of one join share a plan, which was made for what the first can do. */
	if (&gpu == gpus)
		left_out = check.left_out;
	else if ((check.left_out & ~left_out) != 0)
		check.fitness = GJ_FITNESS_UNFIT;
	if (check.reason[0] != '\0')
		gj_warn("GPU %d, %s, is %s. %s", gpu.ordinal, gpu.info.name,
				check.fitness == GJ_FITNESS_FIT ? "used in part" : "not used", check.reason);
	checks[gpu.ordinal] = check;
	is_checked[gpu.ordinal] = true;
	return check;
}

/* Fills gpus[]. Returns CUDA's first device, whose reason explains it if none is usable. */
GjDeviceInfo
find_gpus()
{
	GjDeviceInfo list[GJ_MAX_DEVICES];
	int count = gj_gpu_list(list, GJ_MAX_DEVICES);
	int found = 0;

	for (int ordinal = 0; ordinal < count; ordinal++)
		if (list[ordinal].usable &&
			(found == 0 || list[ordinal].capability == gpus[0].info.capability))
		{
			gpus[found].ordinal = ordinal;
			gpus[found].open = false;
			gpus[found++].info = list[ordinal];
		}
	gpu_count = found;
	return list[0];
}

GjDeviceInfo
faulted(GjDeviceInfo info)
{
	return unusable(info, "%s",
					"The GPU has faulted. A new engine takes it up once no join is open.");
}

/* Opens the first fit GPU. One that is too full for a context is tried again at the next call. */
GjDeviceInfo
start()
{
	std::lock_guard<std::mutex> guard(open_lock);
	GjGpuCheck check = {};

	try
	{
		do
		{
			GjDeviceInfo first =
				gpu_count == 0 || check.fitness == GJ_FITNESS_UNFIT ? find_gpus() : gpus[0].info;

			if (gpu_count == 0)
				return first;
			check = open_and_check(gpus[0]);
		} while (check.fitness == GJ_FITNESS_UNFIT);
	}
	catch (const CudaFailure &failure)
	{
		cudaGetLastError();
		return unusable(gpus[0].info, "CUDA could not open the GPU: %s.",
						cudaGetErrorString(failure.error));
	}
	if (check.fitness == GJ_FITNESS_UNKNOWN)
	{
		GjDeviceInfo info = unusable(gpus[0].info, "%s", check.reason);

		info.lacks_memory = check.lacks_memory;
		return info;
	}
	ready = true;
	return gpus[0].info;
}

size_t
free_memory_of(const Gpu &gpu)
{
	size_t free = 0;
	size_t total = 0;
	uint64_t reserved = 0;
	uint64_t in_use = 0;

	GJ_CUDA(cudaSetDevice(gpu.ordinal));
	GJ_CUDA(cudaMemGetInfo(&free, &total));
	GJ_CUDA(cudaMemPoolGetAttribute(gpu.pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
	GJ_CUDA(cudaMemPoolGetAttribute(gpu.pool, cudaMemPoolAttrUsedMemCurrent, &in_use));
	return free + (reserved - std::min(in_use, reserved)) +
		   (&gpu == gpus ? Spare::total_bytes() : 0);
}

} // namespace

int
use_device()
{
	GJ_CUDA(cudaSetDevice(selected->ordinal));
	return selected->info.units;
}

/* An error that spoils the context comes back from every later call. */
void
inspect_after_failure()
{
	if (GJ_WATCHED(cudaDeviceSynchronize()) != cudaSuccess)
		broken = true;
	cudaGetLastError();
}

size_t
free_memory()
{
	return free_memory_of(*selected);
}

void *
Share::allocate(size_t bytes)
{
	void *memory = nullptr;
	size_t needed_kb = ceil_div<size_t>(used + bytes, 1024);
	cudaError_t error;

	if (bytes > room())
	{
		gj_run_fail(run, GJ_ERROR_DEVICE_MEMORY,
					"The join needs at least %zu kB of device memory, and may use %zu kB.",
					needed_kb, limit / 1024);
		throw Stopped();
	}
	while ((error = GJ_WATCHED(cudaMallocAsync(&memory, bytes, stream))) ==
			   cudaErrorMemoryAllocation &&
		   takes_spare && selected == gpus && Spare::take_oldest())
		cudaGetLastError();
	if (error == cudaErrorMemoryAllocation)
	{
		cudaGetLastError();
		gj_run_fail(run, GJ_ERROR_DEVICE_MEMORY,
					"The join needs at least %zu kB of device memory, and the GPU has less free.",
					needed_kb);
		throw Stopped();
	}
	check(error, "cudaMallocAsync");
	gj_run_note_device_bytes(run, int64_t(used += bytes));
	return memory;
}

void
Share::release(void *memory, size_t bytes)
{
	GJ_WATCHED(cudaFreeAsync(memory, stream));
	used -= bytes;
}

} // namespace gj

using namespace gj;

bool
gj_gpu_is_built_in(void)
{
	return true;
}

int
gj_gpu_list(GjDeviceInfo *list, int room)
{
	Watch watch(false);
	int count = 0;
	cudaError_t error = cudaGetDeviceCount(&count);

	if (broken)
	{
		count = std::min<int>(gpu_count, room);
		std::transform(gpus, gpus + count, list, [](const Gpu &gpu) { return faulted(gpu.info); });
		return count;
	}
	if (error != cudaSuccess || count == 0)
	{
		list[0] = describe_absence(error != cudaSuccess ? error : cudaErrorNoDevice);
		return 1;
	}
	count = std::min(count, room);
	for (int device = 0; device < count; device++)
		list[device] = describe(device);
	return count;
}

bool
gj_gpu_start(GjDeviceInfo *info)
{
	std::lock_guard<std::mutex> guard(start_lock);

	*info = ready || broken ? gpus[0].info : start();
	if (broken)
		*info = faulted(*info);
	return info->usable;
}

bool
gj_gpu_leaves_out(GjTechnique technique)
{
	return (left_out >> technique & 1) != 0;
}

GjGpuRates
gj_gpu_rates(void)
{
	return ready ? gpus[0].rates : GjGpuRates{};
}

bool
gj_gpu_ready(void)
{
	return ready && !broken;
}

int
gj_gpu_count(void)
{
	return gpu_count;
}

int64_t
gj_gpu_free_bytes(int number)
{
	std::lock_guard<std::mutex> guard(open_lock);

	try
	{
		return open_and_check(gpus[number]).fitness == GJ_FITNESS_FIT
				   ? int64_t(free_memory_of(gpus[number]))
				   : 0;
	}
	catch (const CudaFailure &)
	{
		cudaGetLastError();
		return 0;
	}
}

void
gj_gpu_select(int number)
{
	selected = &gpus[number];
}

bool
gj_gpu_broken(void)
{
	return broken;
}

void
gj_gpu_pin(GjBuffer *buffer)
{
	if (!gj_gpu_ready() || __atomic_load_n(&buffer->pinned, __ATOMIC_ACQUIRE))
		return;

	std::lock_guard<std::mutex> guard(pin_lock);
	Watch watch(false);

	if (buffer->pinned || cudaSetDevice(selected->ordinal) != cudaSuccess)
		return;
	if (cudaHostRegister(buffer->memory, GJ_BUFFER_BYTES,
						 cudaHostRegisterPortable | cudaHostRegisterMapped) == cudaSuccess)
	{
		if (cudaHostGetDevicePointer(&buffer->mapped, buffer->memory, 0) != cudaSuccess)
			buffer->mapped = nullptr;
		__atomic_store_n(&buffer->pinned, true, __ATOMIC_RELEASE);
	}
	cudaGetLastError();
}

void
gj_gpu_unpin(GjBuffer *buffer)
{
	if (buffer->pinned && cudaSetDevice(selected->ordinal) == cudaSuccess)
		GJ_WATCHED(cudaHostUnregister(buffer->memory));
	buffer->pinned = false;
}

void
gj_gpu_trim(void)
{
	for (int number = 0; gj_gpu_ready() && number < gpu_count; number++)
		if (gpus[number].open && cudaSetDevice(gpus[number].ordinal) == cudaSuccess)
			GJ_WATCHED(cudaMemPoolTrimTo(gpus[number].pool, 0));
}
