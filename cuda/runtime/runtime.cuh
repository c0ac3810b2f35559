/*
 * runtime.cuh
 *		Errors, device memory and kernel launches for one join.
 *
 * Host objects own memory, and kernels get plain views of it. Failures unwind as exceptions as far
 * as guarded().
 */
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <functional>
#include <mutex>
#include <utility>

#include "engine/gpu/gpu.h"

/* Every call that can wait for the GPU goes through one of these, so that a hang is noticed. */
#define GJ_WATCHED(call) (gj::Watch(false), (call))
#define GJ_CUDA(call) gj::check(GJ_WATCHED(call), #call)

/* For a call that can load a kernel, and so make the driver compile it. */
#define GJ_CUDA_LOADING(call) gj::check((gj::Watch(true), (call)), #call)

namespace gj
{

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr int BLOCK = 256;

/* Thrown when the run has stopped. The run knows why. */
struct Stopped
{
};

struct CudaFailure
{
	cudaError_t error;
	const char *call;
};

/* While it lives, a call to CUDA is known to engine/runtime/stall.h, which notices a hang. */
class Watch
{
  public:
	explicit Watch(bool may_compile) { gj_device_call_begin(&call, may_compile); }
	Watch(const Watch &) = delete;
	~Watch() { gj_device_call_end(&call); }

  private:
	GjDeviceCall call;
};

inline void
check(cudaError_t error, const char *call)
{
	if (error != cudaSuccess)
		throw CudaFailure{error, call};
}

template <typename T>
__host__ __device__ constexpr T
ceil_div(T value, T step)
{
	return (value + step - 1) / step;
}

template <typename T>
__host__ __device__ constexpr T
round_up(T value, T step)
{
	return ceil_div(value, step) * step;
}

/* Makes the selected GPU current in this thread, and returns its multiprocessors. In device.cu. */
int use_device();

/* Of the calling thread's current device. */
GjGpuRates rates_of(int ordinal, const GjDeviceInfo &info);

/* Notes whether a failure has spoiled the context. In device.cu. */
void inspect_after_failure();

/* The bytes that an allocation could get now, spare ones included. In device.cu. */
size_t free_memory();

/* Does work for a call from C, and turns its exceptions into the run's failure. */
template <typename Work>
void
guarded(GjRun *run, Work work)
{
	try
	{
		work();
	}
	catch (const Stopped &)
	{
	}
	catch (const CudaFailure &failure)
	{
		gj_run_fail(run, GJ_ERROR_GPU, "CUDA reported \"%s\" from %.*s.",
					cudaGetErrorString(failure.error), int(strcspn(failure.call, "(")),
					failure.call);
		inspect_after_failure();
	}
	catch (const std::exception &failure)
	{
		gj_run_fail(run, GJ_ERROR_SYSTEM, "The GPU matcher failed: %s.", failure.what());
	}
}

/* A CUDA stream and a mailbox for small results. It is pinned, and lasts as long as the process. */
struct Channel
{
	alignas(16) char mailbox[64];
	cudaStream_t stream;
	int device;
	Channel *next; /* while it is idle */
};

/*
 * A stream of the calling thread's device, borrowed from a pool. Its destructor waits for its work,
 * so declare it after the memory that the work uses.
 */
class Stream
{
  public:
	Stream();
	Stream(const Stream &) = delete;
	~Stream();

	operator cudaStream_t() const { return channel->stream; }

	void wait() const { GJ_CUDA(cudaStreamSynchronize(*this)); }

	/* Ends sooner than wait(), by polling for as long as there is a core to spare. */
	void wait_eagerly(const std::function<bool()> &core_is_spare) const;

	/*
	 * Reads *device once the stream's earlier work is done, through the mailbox. A copy to pageable
	 * memory would wait for that work inside the driver, and hold up other threads' calls.
	 */
	template <typename T>
	T read(const T *device, const std::function<bool()> &core_is_spare = {}) const
	{
		static_assert(sizeof(T) <= sizeof(Channel::mailbox), "the mailbox is too small");
		std::lock_guard<std::mutex> guard(mailbox_lock);
		T value;

		GJ_CUDA(
			cudaMemcpyAsync(channel->mailbox, device, sizeof(T), cudaMemcpyDeviceToHost, *this));
		if (core_is_spare)
			wait_eagerly(core_is_spare);
		else
			wait();
		memcpy(&value, channel->mailbox, sizeof(T));
		return value;
	}

  private:
	Channel *channel;
	mutable std::mutex mailbox_lock;
};

/* One build's or probe's share of the GPU. Its memory is allocated and freed in stream's order. */
class Share
{
  public:
	Share(GjRun *run, size_t limit, std::atomic<size_t> &used)
		: run(run), multiprocessors(use_device()), limit(limit), used(used)
	{
	}

	void *allocate(size_t bytes);
	void release(void *memory, size_t bytes);

	/* The bytes of device memory that the join's limit still allows. */
	size_t room() const { return limit > 0 ? limit - std::min<size_t>(used, limit) : SIZE_MAX; }

	void stop_if_asked() const
	{
		if (gj_run_stopped(run))
			throw Stopped();
	}

	/* Times are only true if the work of a phase is done before the next begins. */
	void begin_phase(GjPhase phase) const
	{
		stream.wait();
		stop_if_asked();
		gj_run_phase(run, phase);
	}

	GjRun *const run;
	const int multiprocessors;
	const Stream stream;
	bool takes_spare = true; /* if the GPU is full; see spare.cuh */

  protected:
	const size_t limit;        /* or 0 */
	std::atomic<size_t> &used; /* by all the shares of a job */
};

/* The share of a distance join. */
class Context : public Share
{
  public:
	Context(GjRun *run, const GjJoin &join, const GjPlan &plan, std::atomic<size_t> &used)
		: Share(run, join.device_memory_limit, used), join(join), plan(plan)
	{
	}

	/* For a part of another context's join. */
	Context(const Context &whole, const GjJoin &part)
		: Context(whole.run, part, whole.plan, whole.used)
	{
	}

	bool uses(GjTechnique technique) const
	{
		return gj_join_uses(&join, technique) && !gj_gpu_leaves_out(technique);
	}

	const GjJoin &join;
	const GjPlan &plan;
};

/* An array in device memory. An empty one converts to a null pointer. */
template <typename T>
class Array
{
  public:
	Array() = default;
	Array(Share &share, size_t count)
		: share(&share), count(count),
		  items(count > 0 ? static_cast<T *>(share.allocate(count * sizeof(T))) : nullptr)
	{
	}
	Array(Share &share, const T *host, size_t count) : Array(share, count)
	{
		if (count > 0)
			GJ_CUDA(cudaMemcpyAsync(items, host, count * sizeof(T), cudaMemcpyHostToDevice,
									share.stream));
	}
	Array(Array &&other) noexcept { *this = std::move(other); }
	Array &operator=(Array &&other) noexcept
	{
		std::swap(share, other.share);
		std::swap(count, other.count);
		std::swap(items, other.items);
		return *this;
	}
	~Array()
	{
		if (items != nullptr)
			share->release(items, count * sizeof(T));
	}

	static Array zeros(Share &share, size_t count)
	{
		Array array(share, count);

		if (count > 0)
			GJ_CUDA(cudaMemsetAsync(array.items, 0, count * sizeof(T), share.stream));
		return array;
	}

	operator T *() const { return items; }
	T *data() const { return items; }
	size_t size() const { return count; }

  private:
	Share *share = nullptr;
	size_t count = 0;
	T *items = nullptr;
};

struct Launch
{
	cudaStream_t stream;
	unsigned blocks;
	unsigned threads;
	size_t shared_bytes = 0;
};

template <typename Argument>
void
launch(void (*kernel)(Argument), Launch config, Argument argument)
{
	void *arguments[] = {&argument};

	GJ_CUDA_LOADING(cudaLaunchKernel(kernel, dim3(config.blocks), dim3(config.threads), arguments,
									 config.shared_bytes, config.stream));
}

/* As many blocks of a kernel as the GPU runs at once. */
template <typename Argument>
unsigned
resident_blocks(const Share &share, void (*kernel)(Argument), int threads)
{
	int blocks = 0;

	GJ_CUDA_LOADING(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0));
	return std::max(blocks, 1) * share.multiprocessors;
}

template <typename Body>
struct Loop
{
	size_t count;
	Body body;
};

template <typename Body>
__global__ void
__launch_bounds__(BLOCK) loop_kernel(Loop<Body> loop)
{
	size_t index = blockIdx.x * size_t(BLOCK) + threadIdx.x;

	if (index < loop.count)
		loop.body(index);
}

/* Calls body(index) on the GPU for each index below count. */
template <typename Body>
void
for_each(cudaStream_t stream, size_t count, Body body)
{
	if (count > 0)
		launch(loop_kernel<Body>, {stream, unsigned(ceil_div<size_t>(count, BLOCK)), BLOCK},
			   Loop<Body>{count, body});
}

} // namespace gj
