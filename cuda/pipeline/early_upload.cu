/*
 * early_upload.cu
 *		Keeps the early copies of all jobs, on the first GPU. A copy that fails is simply not there.
 */
#include "cuda/pipeline/early_upload.cuh"

#include <unordered_map>

namespace gj
{
namespace
{

/* Of the GPU's memory. A slow reader may hold its copies for long, while other joins need room. */
constexpr double MOST_SHARE = 1.0 / 8;

struct Shelf
{
	int device;
	size_t most; /* copies */
	Stream stream;
	std::unordered_map<uint64_t, std::shared_ptr<const char>> copies; /* by GjBuffer.name */
};

std::mutex shelf_lock;
Shelf *shelf; /* lasts as long as the process */

Shelf *
make_shelf()
{
	int device = 0;
	size_t free = 0;
	size_t total = 0;

	GJ_CUDA(cudaGetDevice(&device));
	GJ_CUDA(cudaMemGetInfo(&free, &total));
	return new Shelf{device, size_t(MOST_SHARE * total / GJ_BUFFER_BYTES)};
}

void
free_copy(const char *copy)
{
	GJ_WATCHED(cudaFreeAsync(const_cast<char *>(copy), shelf->stream));
}

void
upload(const GjBuffer &buffer)
{
	std::lock_guard<std::mutex> guard(shelf_lock);
	char *memory = nullptr;

	use_device();
	if (shelf == nullptr)
		shelf = make_shelf();
	if (shelf->copies.size() >= shelf->most)
		return;
	GJ_CUDA(cudaMallocAsync(&memory, GJ_BUFFER_BYTES, shelf->stream));

	std::shared_ptr<const char> copy(memory, free_copy);

	GJ_CUDA(cudaMemcpyAsync(memory, buffer.memory, GJ_BUFFER_BYTES, cudaMemcpyHostToDevice,
							shelf->stream));
	shelf->copies[buffer.name] = copy;
}

} // namespace

const char *
EarlyCopies::of(const GjChunk &chunk)
{
	int device = 0;

	GJ_CUDA(cudaGetDevice(&device));
	{
		std::lock_guard<std::mutex> guard(shelf_lock);

		if (shelf == nullptr || shelf->device != device ||
			shelf->copies.count(chunk.buffer->name) == 0)
			return nullptr;
		held.push_back(shelf->copies[chunk.buffer->name]);
		if (!context.join.uploads_again)
			shelf->copies.erase(chunk.buffer->name);
	}
	shelf->stream.wait();
	return held.back().get() + (chunk.records - chunk.buffer->memory);
}

EarlyCopies::~EarlyCopies()
{
	if (!held.empty())
		GJ_WATCHED(cudaStreamSynchronize(context.stream));
}

} // namespace gj

using namespace gj;

void
gj_gpu_upload_early(const GjBuffer *buffer)
{
	if (!gj_gpu_ready() || !__atomic_load_n(&buffer->pinned, __ATOMIC_ACQUIRE) ||
		buffer->mapped == nullptr)
		return;
	try
	{
		upload(*buffer);
	}
	catch (const CudaFailure &)
	{
		cudaGetLastError();
	}
	catch (const std::bad_alloc &)
	{
	}
}

/* The buffer may be destroyed next, so a copy that is under way has to end. */
void
gj_gpu_forget_upload(const GjBuffer *buffer)
{
	std::lock_guard<std::mutex> guard(shelf_lock);

	if (shelf == nullptr || shelf->copies.count(buffer->name) == 0)
		return;
	cudaSetDevice(shelf->device);
	GJ_WATCHED(cudaStreamSynchronize(shelf->stream));
	shelf->copies.erase(buffer->name);
	cudaGetLastError();
}
