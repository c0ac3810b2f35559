/*
 * stream.cu
 *		Keeps streams from one use to the next, and waits for them.
 *
 * Making or destroying a stream waits for other threads' calls into the driver, and each probe of a
 * plan node needs several.
 */
#include <chrono>

#include "cuda/runtime/runtime.cuh"

namespace gj
{
namespace
{

using Clock = std::chrono::steady_clock;

/* Polls any closer would hold up other threads' calls. */
constexpr std::chrono::microseconds BETWEEN_POLLS{10};

/* Polling goes on this long after a core was last spare, to span a consumer's gap in requests. */
constexpr std::chrono::microseconds GRACE{500};

std::mutex idle_lock;
Channel *idle_channels;

Channel *
take_idle(int device)
{
	std::lock_guard<std::mutex> guard(idle_lock);

	for (Channel **link = &idle_channels; *link != nullptr; link = &(*link)->next)
		if ((*link)->device == device)
			return std::exchange(*link, (*link)->next);
	return nullptr;
}

Channel *
make_channel(int device)
{
	Channel *channel = nullptr;

	GJ_CUDA(cudaMallocHost(&channel, sizeof(Channel)));
	channel->device = device;

	cudaError_t error =
		GJ_WATCHED(cudaStreamCreateWithFlags(&channel->stream, cudaStreamNonBlocking));

	if (error != cudaSuccess)
		GJ_WATCHED(cudaFreeHost(channel));
	check(error, "cudaStreamCreateWithFlags");
	return channel;
}

} // namespace

Stream::Stream()
{
	int device = 0;

	GJ_CUDA(cudaGetDevice(&device));
	if ((channel = take_idle(device)) == nullptr)
		channel = make_channel(device);
}

Stream::~Stream()
{
	GJ_WATCHED(cudaStreamSynchronize(channel->stream));

	std::lock_guard<std::mutex> guard(idle_lock);

	channel->next = std::exchange(idle_channels, channel);
}

void
Stream::wait_eagerly(const std::function<bool()> &core_is_spare) const
{
	Watch watch(false);
	Clock::time_point last_spare = Clock::now();
	Clock::time_point now = last_spare;

	while (now < last_spare + GRACE && cudaStreamQuery(*this) == cudaErrorNotReady)
	{
		for (Clock::time_point next = now + BETWEEN_POLLS; now < next;)
			now = Clock::now();
		if (core_is_spare())
			last_spare = now;
	}

	/* Clear cudaErrorNotReady, which would otherwise look like a failure of the next launch. */
	cudaGetLastError();
	wait();
}

} // namespace gj
