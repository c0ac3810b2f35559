/*
 * tiles.cu
 *		The scan and the directory as a filter: picks a tile kernel, and deals it slices of work.
 *
 * Each lane lists the items of a window of slots, and works through the list. A slice that stops
 * taking items is resumed at the next one. A tile kernel cannot stop within an item, so a slice
 * that overflows its buffer all the same is dropped, and done again with fewer items.
 */
#include "cuda/tiles/kernel.cuh"

namespace gj
{
namespace
{

constexpr uint64_t MIN_WINDOW = 4096;
constexpr uint64_t MAX_WINDOW = 1 << 20;

/* Up to here, mma.sync keeps its probe rows in registers and is the faster. */
constexpr int NARROW_DIMS = 64;

TileKernel
prepare_kernel(Context &context, const Sides<Table> &tables)
{
	if (context.plan.filter != GJ_FILTER_PRODUCT)
		return prepare_cores(context, tables);
	if (gj_space_dims(context.join.shape) > NARROW_DIMS && context.uses(GJ_TECHNIQUE_WGMMA) &&
		has_wgmma(context))
		return prepare_wgmma(context, tables);
	return prepare_mma(context, tables);
}

class TileFilter : public Filter
{
  public:
	TileFilter(Context &context, const Sides<Table> &tables)
		: context(context), directory(context, tables), kernel(prepare_kernel(context, tables)),
		  window(
			  std::min(std::clamp(directory.slot_count() / (4 * MAX_LANES), MIN_WINDOW, MAX_WINDOW),
					   directory.slot_count())),
		  items(context, size_t(window) * lane_count(context)),
		  listed(context, lane_count(context)), allowance(window)
	{
		gj_run_name_filter(context.run, kernel.name);
	}

	/* One item in which every pair passes. */
	uint32_t least_capacity() const override
	{
		return TILE_ROWS *
			   std::min<uint32_t>(RUN_TILES * TILE_ROWS,
								  round_up<uint32_t>(context.join.build.count, TILE_ROWS));
	}

	bool start(int lane, const Stream &stream, Findings findings) override
	{
		Progress &progress = lanes[lane];

		if (progress.needs_list && !list_next_window(lane, stream))
			return false;
		progress.limit = progress.next_item + allowance;

		const TileImages &probe = *kernel.images.probe;
		const TileImages &build = *kernel.images.build;

		launch(kernel.function,
			   {stream, std::min(kernel.blocks, allowance), kernel.threads, kernel.shared_bytes},
			   TileJob{probe.values, build.values, probe.probe_constants, build.build_constants,
					   uint32_t(context.join.probe.count), uint32_t(context.join.build.count),
					   kernel.width, items + size_t(lane) * window, listed + lane,
					   progress.next_item, progress.limit, findings});
		return true;
	}

	void finish(int lane, const Tally &tally, uint32_t capacity) override
	{
		Progress &progress = lanes[lane];
		uint32_t taken = std::min(tally.taken, progress.limit - progress.next_item);

		if (tally.reserved > capacity)
		{
			allowance = std::max<uint64_t>(uint64_t(taken) * capacity / 2 / tally.reserved, 1);
			return;
		}
		if (tally.reserved < capacity / 3)
			allowance = std::min(2 * allowance, window);
		progress.next_item += taken;
		progress.needs_list = tally.flag != 0;
	}

  private:
	struct Progress
	{
		bool needs_list = true;
		uint32_t next_item = 0;
		uint32_t limit = 0;
	};

	bool list_next_window(int lane, const Stream &stream)
	{
		uint32_t slots = std::min<uint64_t>(window, directory.slot_count() - next_slot);

		if (slots == 0)
			return false;
		GJ_CUDA(cudaMemsetAsync(listed + lane, 0, sizeof(uint32_t), stream));
		directory.list(stream, next_slot, slots, items + size_t(lane) * window, listed + lane);
		next_slot += slots;
		lanes[lane] = {false, 0, 0};
		return true;
	}

	const Context &context;
	const Directory directory;
	const TileKernel kernel;
	const uint32_t window;
	const Array<Item> items;
	const Array<uint32_t> listed;
	uint32_t allowance; /* the most items for one slice */
	uint64_t next_slot = 0;
	Progress lanes[MAX_LANES];
};

} // namespace

std::unique_ptr<Filter>
make_tile_filter(Context &context, const Sides<Table> &tables)
{
	return std::make_unique<TileFilter>(context, tables);
}

} // namespace gj
