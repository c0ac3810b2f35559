/*
 * table.cuh
 *		The hash table in device memory, and what the probes of one job share.
 */
#pragma once

#include "cuda/hash/slice.cuh"

namespace gj
{

/* The most rows of a slice. If they are narrow, the link moves them in a few milliseconds. */
constexpr size_t SLICE_ROWS = 16 << 20;

class HashTable
{
  public:
	HashTable(GjRun *run, const GjGpuHashJob &job);

	/* How many build rows fit, beside spare_bytes(). */
	int64_t room() const;

	/* The part of the budget that is kept for staging arrays and for groups. */
	size_t spare_bytes() const { return budget / 4; }

	void build(const GjRows &rows, GjPartition partition);

	bool uses(GjTechnique technique) const { return (job.spec->disabled >> technique & 1) == 0; }

	const GjGpuHashJob job;
	const GjHashLayout &layout;
	std::atomic<size_t> bytes_used{0};
	Share share;
	const size_t budget;
	const Link link;
	GjHashTable view = {};
	uint32_t longest_run = 1;

  private:
	Array<uint32_t> slots;
	Array<uint32_t> runs;
};

/* Copies a device array to the run's host memory, in pieces so that a cancel is seen soon. */
template <typename T>
T *
download(GjRun *run, const Share &share, const T *device, size_t count)
{
	constexpr size_t PIECE = (64 << 20) / sizeof(T);
	T *host = static_cast<T *>(gj_run_alloc(run, count * sizeof(T)));

	for (size_t done = 0; done < count && !gj_run_stopped(run); done += PIECE)
	{
		GJ_CUDA(cudaMemcpyAsync(host + done, device + done,
								std::min(count - done, PIECE) * sizeof(T), cudaMemcpyDeviceToHost,
								share.stream));
		share.stream.wait();
	}
	if (gj_run_stopped(run))
		throw Stopped();
	return host;
}

/*
 * A key's slot, or else an empty one. Its first vector, which has the number of rows and a key of
 * up to two words, takes one load.
 */
__device__ __forceinline__ uint32_t *
find_slot(const GjHashLayout &layout, const GjHashTable &table, uint64_t hash, const uint32_t *key)
{
	for (uint32_t *slot = gj_home_slot(&layout, &table, hash);;
		 slot = gj_next_slot(&layout, &table, slot))
	{
		uint4 head = *reinterpret_cast<const uint4 *>(slot);

		if (head.x == 0 || (head.y == key[0] && (layout.key_words < 2 || head.z == key[1]) &&
							(layout.key_words < 4 || (head.w == key[2] && slot[4] == key[3]))))
			return slot;
	}
}

} // namespace gj
