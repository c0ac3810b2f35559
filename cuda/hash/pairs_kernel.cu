/*
 * pairs_kernel.cu
 *		The kernel that matches a slice, and writes its pairs to the host through a result cache.
 *
 * A block looks its rows up and numbers their matches, which it does in the same order every time.
 * So one number says where a tile was suspended. It reserves room for the rest with one atomic
 * operation. Then a thread takes a match rather than a row, so that all share a frequent key. The
 * matches gather in shared memory, and cross the link in whole aligned lines.
 */
#include "cuda/hash/pairs_kernel.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/runtime/warp.cuh"

namespace gj
{
namespace
{

constexpr int TILE_ROWS = BLOCK * MAX_ROWS_PER_THREAD;
constexpr int CACHE_WORDS = 2048;
constexpr uint64_t FINISHED = UINT64_MAX;

/* The most pairs of a tile in one launch. More would let one block take all the buffers. */
constexpr uint32_t MOST_TILE_PAIRS = 128 << 10;

/* The matches of a tile that this launch writes. */
struct Grant
{
	uint64_t first;
	uint32_t count;
	uint32_t place; /* in the output */
};

struct Matches
{
	uint64_t ends[TILE_ROWS]; /* for each row, the number of matches up to and including its own */
	const uint32_t *ids[TILE_ROWS];
	uint64_t warp_totals[BLOCK / WARP];
	Grant grant;
};

/* Whether the tile has matches left, and any hope of room. If not, its rows need not be read. */
__device__ __forceinline__ bool
worth_reading(const PairPass &pass)
{
	bool worth = false;

	if (threadIdx.x == 0 && pass.progress[blockIdx.x] != FINISHED)
	{
		worth = *static_cast<volatile unsigned long long *>(&pass.tally->reserved) <
				pass.output.capacity;
		if (!worth)
			pass.tally->unfinished = 1;
	}
	return __syncthreads_or(worth);
}

/* The sum of mine over the block's threads before this one. It is a barrier. */
__device__ __forceinline__ uint64_t
sum_before(unsigned long long mine, uint64_t *warp_totals)
{
	unsigned long long sum = mine;

	for (int step = 1; step < WARP; step *= 2)
	{
		unsigned long long below = __shfl_up_sync(ALL_LANES, sum, step);

		sum += lane_id() >= step ? below : 0;
	}
	if (lane_id() == WARP - 1)
		warp_totals[threadIdx.x / WARP] = sum;
	__syncthreads();
	for (uint32_t warp = 0; warp < threadIdx.x / WARP; warp++)
		sum += warp_totals[warp];
	return sum - mine;
}

template <int KEY_WORDS>
__device__ __forceinline__ void
look_up(const PairPass &pass, const uint32_t *records, uint32_t rows, Matches &matches)
{
	uint32_t first = threadIdx.x * MAX_ROWS_PER_THREAD;
	uint64_t ends[MAX_ROWS_PER_THREAD];
	uint64_t sum = 0;

#pragma unroll
	for (uint32_t i = 0; i < MAX_ROWS_PER_THREAD; i++)
	{
		const uint32_t *key = records + (first + i) * (KEY_WORDS + 1);
		uint64_t hash = first + i < rows ? gj_key_hash(key, KEY_WORDS) : 0;

		if (first + i < rows && gj_partition_has(pass.table.partition, hash))
		{
			uint32_t *slot = find_slot(pass.layout, pass.table, hash, key);

			sum += gj_slot_matches(slot, pass.most_per_row);
			matches.ids[first + i] = gj_slot_rows(&pass.layout, &pass.table, slot);
		}
		ends[i] = sum;
	}
	sum = sum_before(sum, matches.warp_totals);
#pragma unroll
	for (uint32_t i = 0; i < MAX_ROWS_PER_THREAD; i++)
		matches.ends[first + i] = sum + ends[i];
	__syncthreads();
}

/* Reserves output for a tile's remaining matches, with no gaps. One thread of the block calls. */
__device__ __forceinline__ Grant
reserve(const PairPass &pass, uint64_t total)
{
	uint64_t done = pass.progress[blockIdx.x];
	uint32_t wanted = total - done < MOST_TILE_PAIRS ? uint32_t(total - done) : MOST_TILE_PAIRS;
	uint64_t place = wanted > 0 ? atomicAdd(&pass.tally->reserved, (unsigned long long) wanted) : 0;
	uint32_t room = place < pass.output.capacity ? pass.output.capacity - uint32_t(place) : 0;
	Grant grant = {done, min(wanted, room), uint32_t(place)};

	done += grant.count;
	pass.progress[blockIdx.x] = done == total ? FINISHED : done;
	if (done < total)
		pass.tally->unfinished = 1;
	return grant;
}

template <int KEY_WORDS>
__device__ __forceinline__ void
write_pair(const PairPass &pass, const uint32_t *records, const Matches &matches, uint64_t number,
		   uint32_t *pair)
{
	int id_words = pass.layout.payload_words;
	uint32_t row = partition_point(0, TILE_ROWS,
								   [&](uint32_t index) { return matches.ends[index] <= number; });
	uint64_t rank = number - (row > 0 ? matches.ends[row - 1] : 0);

	pair[0] = records[row * (KEY_WORDS + 1) + KEY_WORDS];
	gj_copy_words(pair + 1, matches.ids[row] + rank * id_words, id_words);
}

/* Copies the cache out, each warp one 128-byte line at a time. It is a barrier at both ends. */
__device__ __forceinline__ void
flush(const uint32_t *cache, uint32_t *to, int words)
{
	int lead = int(reinterpret_cast<uintptr_t>(to) / sizeof(uint32_t) % WARP);

	__syncthreads();
	for (int word = int(threadIdx.x) - lead; word < words; word += BLOCK)
		if (word >= 0)
			to[word] = cache[word];
	__syncthreads();
}

template <int KEY_WORDS>
__global__ void
__launch_bounds__(BLOCK) match_pairs(const PairPass pass)
{
	constexpr int TILE_WORDS = TILE_ROWS * (KEY_WORDS + 1);
	static_assert(TILE_WORDS <= MAX_TILE_WORDS, "a slice's tiles are smaller than the kernel's");
	__shared__ uint4 tile[TILE_WORDS / VECTOR_WORDS];
	__shared__ uint32_t cache[CACHE_WORDS];
	__shared__ Matches matches;
	const uint32_t *records = reinterpret_cast<uint32_t *>(tile);
	uint32_t pair_words = 1 + pass.layout.payload_words;

	if (!worth_reading(pass))
		return;
	look_up<KEY_WORDS>(pass, records, load_tile<TILE_WORDS>(pass.slice, tile), matches);
	if (threadIdx.x == 0)
		matches.grant = reserve(pass, matches.ends[TILE_ROWS - 1]);
	__syncthreads();

	for (Grant left = matches.grant; left.count > 0;)
	{
		uint32_t offset = left.place % pass.output.buffer_rows;
		uint32_t *to =
			pass.output.buffers[left.place / pass.output.buffer_rows] + offset * pair_words;
		uint32_t count =
			min(min(left.count, CACHE_WORDS / pair_words), pass.output.buffer_rows - offset);

		for (uint32_t i = threadIdx.x; i < count; i += BLOCK)
			write_pair<KEY_WORDS>(pass, records, matches, left.first + i,
								  (pass.cached ? cache : to) + i * pair_words);
		if (pass.cached)
			flush(cache, to, int(count * pair_words));
		left = {left.first + count, left.count - count, left.place + count};
	}
}

} // namespace

void
launch_pairs(cudaStream_t stream, const PairPass &pass)
{
	void (*kernel)(PairPass) = match_pairs<4>;

	if (pass.layout.key_words == 1)
		kernel = match_pairs<1>;
	else if (pass.layout.key_words == 2)
		kernel = match_pairs<2>;
	launch(kernel, {stream, pass.slice.tiles, BLOCK}, pass);
}

} // namespace gj
