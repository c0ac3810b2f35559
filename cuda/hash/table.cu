/*
 * table.cu
 *		Builds the hash table on the GPU, from records that stay in the host's memory.
 *
 * The steps are those of engine/hash/build.c. Lanes with the same key share one atomic operation.
 */
#include "cuda/hash/table.cuh"
#include "cuda/runtime/warp.cuh"

namespace gj
{
namespace
{

/* The least device memory for a join. With less, a few probes would not fit beside the table. */
constexpr size_t LEAST_BUDGET = 512 << 10;

/* A staging array takes 1 / this of the spare memory. Each running probe may need four. */
constexpr size_t STAGES_IN_SPARE = 256;
constexpr size_t MOST_STAGE_BYTES = 8 * GJ_BUFFER_BYTES;

struct Census
{
	uint32_t longest_run;
	uint32_t run_rows;
};

struct BuildPass
{
	Slice slice;
	GjHashLayout layout;
	GjHashTable table;
	Census *census;
};

/*
 * Inserts a record. Returns its key's slot if that existed, or else null. Spinning on a busy slot
 * is safe: its owner waits for nothing, and since Volta the lanes of a warp progress on their own.
 */
__device__ __forceinline__ uint32_t *
insert(const BuildPass &pass, uint64_t hash, const uint32_t *record)
{
	for (uint32_t *slot = gj_home_slot(&pass.layout, &pass.table, hash);;)
	{
		const volatile uint32_t *words = slot;
		uint32_t rows = words[0];
		uint32_t difference = 0;

		if (rows == 0 || rows == GJ_SLOT_BUSY)
			rows = atomicCAS(slot, 0u, GJ_SLOT_BUSY);
		if (rows == 0)
		{
			gj_copy_words(slot + 1, record, pass.layout.key_words + pass.layout.payload_words);
			__threadfence();
			atomicExch(slot, 1u);
			return nullptr;
		}
		if (rows == GJ_SLOT_BUSY)
			continue;

		__threadfence();
		for (int word = 0; word < pass.layout.key_words; word++)
			difference |= words[1 + word] ^ record[word];
		if (difference == 0)
			return slot;
		slot = gj_next_slot(&pass.layout, &pass.table, slot);
	}
}

/*
 * Calls locate(hash, record) for each of a tile's rows that belongs in the table. Then, with the
 * whole warp, it calls finish(record, slot, the lanes with that slot), where slot may be null.
 */
template <typename Locate, typename Finish>
__device__ __forceinline__ void
for_each_row(const BuildPass &pass, Locate locate, Finish finish)
{
	__shared__ uint4 tile[MAX_TILE_WORDS / VECTOR_WORDS];
	uint32_t rows = load_tile<MAX_TILE_WORDS>(pass.slice, tile);

	for (uint32_t row = threadIdx.x; row < round_up<uint32_t>(rows, WARP); row += BLOCK)
	{
		const uint32_t *record = reinterpret_cast<uint32_t *>(tile) + row * pass.slice.record_words;
		uint32_t *slot = nullptr;

		if (row < rows && !gj_key_is_null(&pass.layout, GJ_SIDE_BUILD, record))
		{
			uint64_t hash = gj_key_hash(record, pass.layout.key_words);

			if (gj_partition_has(pass.table.partition, hash))
				slot = locate(hash, record);
		}
		finish(record, slot, __match_any_sync(ALL_LANES, (unsigned long long) slot));
	}
}

__global__ void
__launch_bounds__(BLOCK) insert_keys(const BuildPass pass)
{
	uint32_t longest = 0;

	for_each_row(
		pass, [&](uint64_t hash, const uint32_t *record) { return insert(pass, hash, record); },
		[&](const uint32_t *, uint32_t *slot, uint32_t team)
		{
			uint32_t size = __popc(team);

			if (slot != nullptr && pass.layout.keeps_duplicates && lanes_before(team) == 0)
				longest = max(longest, atomicAdd(slot, size) + size);
		});
	if (longest > *static_cast<volatile uint32_t *>(&pass.census->longest_run))
		atomicMax(&pass.census->longest_run, longest);
}

/* Gives each repeated key a run, and puts its end in place of the payload. It takes no slice. */
__global__ void
__launch_bounds__(BLOCK) assign_runs(const BuildPass pass)
{
	uint64_t index = blockIdx.x * uint64_t(BLOCK) + threadIdx.x;
	uint32_t *slot = pass.table.slots + index * pass.layout.slot_words;
	bool has_run = index < pass.table.slot_count && gj_slot_has_run(&pass.layout, slot);
	uint32_t end = warp_running_sum(has_run ? slot[0] : 0);
	uint32_t total = __shfl_sync(ALL_LANES, end, WARP - 1);

	if (total == 0)
		return;
	end += warp_reserve(&pass.census->run_rows, total);
	if (has_run)
		*gj_slot_payload(&pass.layout, slot) = end;
}

__global__ void
__launch_bounds__(BLOCK) fill_runs(const BuildPass pass)
{
	const GjHashLayout &layout = pass.layout;

	for_each_row(
		pass,
		[&](uint64_t hash, const uint32_t *record)
		{
			uint32_t *slot = find_slot(layout, pass.table, hash, record);

			return gj_slot_has_run(&layout, slot) ? slot : nullptr;
		},
		[&](const uint32_t *record, uint32_t *slot, uint32_t team)
		{
			uint32_t size = __popc(team);
			uint32_t first = 0;

			if (slot != nullptr && lanes_before(team) == 0)
				first = atomicAdd(gj_slot_payload(&layout, slot), 0 - size) - size;
			first = __shfl_sync(ALL_LANES, first, __ffs(team) - 1);
			if (slot != nullptr)
				gj_copy_words(pass.table.runs +
								  size_t(first + lanes_before(team)) * layout.payload_words,
							  record + layout.key_words, layout.payload_words);
		});
}

/* The device memory that a join may take. An eighth of what is free is left to other joins. */
size_t
choose_budget(const Share &share)
{
	size_t budget = std::min(share.room(), free_memory() / 8 * 7);

	if (budget < LEAST_BUDGET)
	{
		gj_run_fail(share.run, GJ_ERROR_DEVICE_MEMORY,
					"The join needs at least %zu kB of device memory, and may use %zu kB.",
					LEAST_BUDGET / 1024, budget / 1024);
		throw Stopped();
	}
	return budget;
}

} // namespace

HashTable::HashTable(GjRun *run, const GjGpuHashJob &job)
	: job(job), layout(*job.layout), share(run, job.spec->device_memory_limit, bytes_used),
	  budget(choose_budget(share)), link{
										uses(GJ_TECHNIQUE_UVA),
										std::min(spare_bytes() / STAGES_IN_SPARE, MOST_STAGE_BYTES)}
{
}

/* This assumes the worst: every row has two slots, and a payload in a run. */
int64_t
HashTable::room() const
{
	size_t row_bytes = (2 * layout.slot_words + layout.payload_words) * sizeof(uint32_t);

	return int64_t((budget - spare_bytes()) / row_bytes) - 1;
}

void
HashTable::build(const GjRows &rows, GjPartition partition)
{
	auto census = Array<Census>::zeros(share, 1);
	Array<uint4> stage;
	auto pass_over_rows = [&](void (*kernel)(BuildPass))
	{
		for (Feed feed(link, rows, layout.record_words[GJ_SIDE_BUILD]); !feed.done();)
		{
			Slice slice = feed.next(share, stage, SLICE_ROWS);

			launch(kernel, {share.stream, slice.tiles, BLOCK},
				   BuildPass{slice, layout, view, census});
			share.stream.wait();
			share.stop_if_asked();
		}
	};

	share.begin_phase(GJ_PHASE_BUILD);
	view.partition = partition;
	view.slot_count = gj_slots_for(partition.rows);
	view.slots = slots = Array<uint32_t>::zeros(share, view.slot_count * layout.slot_words);
	pass_over_rows(insert_keys);

	/* This also waits for the slots to be cleared, if there was no row. */
	uint32_t most_rows = share.stream.read(census.data()).longest_run;

	if (most_rows <= 1 || layout.payload_words == 0)
		return;
	longest_run = most_rows;
	launch(assign_runs, {share.stream, unsigned(ceil_div<uint64_t>(view.slot_count, BLOCK)), BLOCK},
		   BuildPass{{}, layout, view, census});
	view.runs = runs = Array<uint32_t>(share, size_t(share.stream.read(census.data()).run_rows) *
												  layout.payload_words);
	pass_over_rows(fill_runs);

	if (layout.fused && longest_run > GJ_SHORT_RUN)
		view.host_runs = download(share.run, share, runs.data(), runs.size());
}

} // namespace gj
