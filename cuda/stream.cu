/*
 * stream.cu
 *		Keeps streams from one use to the next.
 *
 * Making or destroying a stream waits for other threads' calls into the driver, and each probe of a
 * plan node needs several.
 */
#include "cuda/runtime.cuh"

namespace gj
{
namespace
{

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

	cudaError_t error = cudaStreamCreateWithFlags(&channel->stream, cudaStreamNonBlocking);

	if (error != cudaSuccess)
		cudaFreeHost(channel);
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
	cudaStreamSynchronize(channel->stream);

	std::lock_guard<std::mutex> guard(idle_lock);

	channel->next = std::exchange(idle_channels, channel);
}

} // namespace gj
