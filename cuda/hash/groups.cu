/*
 * groups.cu
 *		Gives the groups kernel its slices, and moves its entries to the host.
 *
 * A slice is cut so that it fits even if every row is a new group. So no kernel is ever suspended.
 */
#include "cuda/hash/groups.cuh"

namespace gj
{

constexpr size_t MOST_GROUPED_BYTES = size_t(1) << 30;
constexpr size_t MOST_UNGROUPED_BYTES = size_t(128) << 20;

/* Room for this many entries is worth having, in case far more probe rows come than expected. */
constexpr size_t USEFUL_CAPACITY = 256 << 10;

/* The fewest entries: half of them take the smallest slice, and all fit in the least budget. */
constexpr size_t LEAST_CAPACITY = 2 * ALIGNED_ROWS * GJ_SHORT_RUN;

constexpr size_t PLACES_PER_ENTRY = 2;

/* Several probes may each hold a copy of the entries while they wait for their consumers. */
constexpr size_t COPIES_ON_HOST = 8;

static size_t
choose_capacity(const HashTable &table, size_t entry_words, size_t fan_out)
{
	size_t bytes =
		std::min({table.spare_bytes() / 2, size_t(table.job.group_bytes) / COPIES_ON_HOST,
				  table.layout.group_count > 0 ? MOST_GROUPED_BYTES : MOST_UNGROUPED_BYTES});
	size_t fitting = bytes / (entry_words * sizeof(uint64_t) + PLACES_PER_ENTRY * sizeof(uint32_t));
	double wanted = std::max<double>(2 * table.job.expected_probe_rows * fan_out, USEFUL_CAPACITY);

	return std::max(size_t(std::min<double>(wanted, fitting)), LEAST_CAPACITY);
}

GroupMatcher::GroupMatcher(HashTable &table)
	: table(table), share(table.share), entry_words(gj_entry_words(&table.layout)),
	  fan_out(std::min<size_t>(table.longest_run, GJ_SHORT_RUN)),
	  capacity(choose_capacity(table, entry_words, fan_out)),
	  entries(share, capacity * entry_words),
	  index(Array<uint32_t>::zeros(share, capacity * PLACES_PER_ENTRY)),
	  device_count(Array<uint32_t>::zeros(share, 1))
{
}

int64_t
GroupMatcher::probe(GjRun *run, const GjRows &rows)
{
	GroupView view = {entries, index, uint32_t(index.size()), device_count};
	Feed feed(table.link, rows, table.layout.record_words[GJ_SIDE_PROBE]);
	int64_t taken = 0;

	while (!feed.done() && count <= capacity / 2)
	{
		if (gj_run_stopped(run))
			throw Stopped();

		Slice slice = feed.next(share, stage, std::min(capacity - count, SLICE_ROWS) / fan_out);

		launch_groups(share.stream, {slice, table.layout, table.view, view});
		count = share.stream.read(view.count);
		taken += slice.rows;
	}
	return taken;
}

const uint64_t *
GroupMatcher::drain(GjRun *run)
{
	const uint64_t *copy = download(run, share, entries.data(), count * entry_words);

	GJ_CUDA(cudaMemsetAsync(index, 0, index.size() * sizeof(uint32_t), share.stream));
	GJ_CUDA(cudaMemsetAsync(device_count, 0, sizeof(uint32_t), share.stream));
	count = 0;
	return copy;
}

} // namespace gj
