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

/* Up to this many dimensions, mma.sync keeps its probe rows in registers and beats wgmma. */
constexpr int NARROW_DIMS = 64;

TileKernel
kernel_for(Context &context)
{
	if (context.plan.filter != GJ_FILTER_PRODUCT)
		return cores_kernel_for(context);
	if (gj_space_dims(context.join.format) > NARROW_DIMS && context.uses(GJ_TECHNIQUE_WGMMA) &&
		has_wgmma(context))
		return wgmma_kernel_for(context);
	return mma_kernel_for(context);
}

struct TileSide : DirectorySide
{
	TileSide(Context &context, const TileKernel &kernel, Side unsorted, bool builds)
		: DirectorySide(context, std::move(unsorted), builds),
		  images(kernel.make_images(context, side, kernel.width))
	{
	}

	const TileImages images;
};

class TileIndex : public Index
{
  public:
	TileIndex(Context &context, Side unsorted)
		: kernel(kernel_for(context)), build(context, kernel, std::move(unsorted), true),
		  constants(make_build_constants(context, kernel.arithmetic, build.images))
	{
		gj_run_name_filter(context.run, kernel.arithmetic.name);
	}

	std::unique_ptr<Filter> filter(Context &context, std::optional<Side> probe) const override;

	const TileKernel kernel;
	const TileSide build;
	const Array<char> constants;
};

/* The slots in a window. Each lane gets several windows if it can, so that all finish together. */
uint32_t
choose_window(const Context &context, uint64_t slots)
{
	uint64_t windows = lane_count(context) > 1 ? 4 * lane_count(context) : 1;

	return std::min(std::clamp(slots / windows, MIN_WINDOW, MAX_WINDOW), slots);
}

class TileFilter : public Filter
{
  public:
	TileFilter(Context &context, const TileIndex &index, std::optional<Side> unsorted)
		: context(context), index(index),
		  own(unsorted
				  ? std::make_unique<TileSide>(context, index.kernel, std::move(*unsorted), false)
				  : nullptr),
		  probes(own ? *own : index.build), pruner(context, probes, index.build),
		  window(choose_window(context, pruner.slot_count())),
		  items(context, size_t(window) * lane_count(context)),
		  listed(context, lane_count(context)), allowance(window)
	{
	}

	const Side &probe() const override { return probes.side; }
	const Side &build() const override { return index.build.side; }
	Array<uint32_t> find_homes() const override { return pruner.find_homes(); }

	/* One item in which every pair passes. */
	uint32_t least_capacity() const override
	{
		return TILE_ROWS * TILE_ROWS * std::min(RUN_TILES, index.build.tile_count());
	}

	void begin(const Pass &pass) override
	{
		pruner.aim(pass);
		constants = make_probe_constants(context, index.kernel.arithmetic, probes.images,
										 probe().count(), pass.eps);
		next_slot = done_slots = 0;
	}

	bool start(int lane, const Stream &stream, Findings findings) override
	{
		Progress &progress = lanes[lane];

		if (progress.needs_list && !list_next_window(lane, stream))
			return false;
		progress.limit = progress.next_item + allowance;

		const TileKernel &kernel = index.kernel;

		launch(kernel.function,
			   {stream, std::min(kernel.blocks, allowance), kernel.threads, kernel.shared_bytes},
			   TileJob{probes.images.values, index.build.images.values, constants, index.constants,
					   probe().count(), build().count(), kernel.width,
					   items + size_t(lane) * window, listed + lane, progress.next_item,
					   progress.limit, findings});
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
		done_slots += progress.needs_list ? progress.slots : 0;
	}

	double share_done(const Stream &) const override
	{
		return double(done_slots) / std::max<uint64_t>(pruner.slot_count(), 1);
	}

  private:
	struct Progress
	{
		bool needs_list = true;
		uint32_t next_item = 0;
		uint32_t limit = 0;
		uint32_t slots = 0; /* of its window */
	};

	bool list_next_window(int lane, const Stream &stream)
	{
		uint32_t slots = std::min<uint64_t>(window, pruner.slot_count() - next_slot);

		if (slots == 0)
			return false;
		GJ_CUDA(cudaMemsetAsync(listed + lane, 0, sizeof(uint32_t), stream));
		pruner.list(stream, next_slot, slots, items + size_t(lane) * window, listed + lane);
		next_slot += slots;
		lanes[lane] = {false, 0, 0, slots};
		return true;
	}

	Context &context;
	const TileIndex &index;
	const std::unique_ptr<TileSide> own;
	const TileSide &probes;
	Pruner pruner;
	Array<char> constants;
	const uint32_t window;
	const Array<Item> items;
	const Array<uint32_t> listed;
	uint32_t allowance; /* the most items for one slice */
	uint64_t next_slot = 0;
	uint64_t done_slots = 0;
	Progress lanes[MAX_LANES];
};

std::unique_ptr<Filter>
TileIndex::filter(Context &context, std::optional<Side> probe) const
{
	return std::make_unique<TileFilter>(context, *this, std::move(probe));
}

} // namespace

std::unique_ptr<Index>
make_tile_index(Context &context, Side build)
{
	return std::make_unique<TileIndex>(context, std::move(build));
}

} // namespace gj
