/*
 * tiles.cu
 *		The scan and the directory as a filter: picks a tile kernel, and deals it slices of work.
 *
 * Each lane lists the items of a window of slots, and works through the list. A slice that stops
 * taking items is resumed at the next one. A tile kernel cannot stop within an item, so a slice
 * that overflows its buffer all the same is dropped, and done again with fewer items.
 */
#include <string>

#include "cuda/tiles/sketch.cuh"

namespace gj
{
namespace
{

constexpr uint64_t MIN_WINDOW = 4096;
constexpr uint64_t MAX_WINDOW = 1 << 20;

/* A kNN round that meets fewer build rows has radii that are too wide for a first pass. */
constexpr uint32_t LEAST_SKETCHED_ROWS = 16384;

TileKernel
tensor_kernel_for(Context &context, int halves, SumType type)
{
	if (halves > GJ_NARROW_DIMS && context.uses(GJ_TECHNIQUE_WGMMA) && has_wgmma(context))
		return wgmma_kernel_for(context, halves, type);
	return mma_kernel_for(context, halves, type);
}

/* The kernel of the plan's filter, and that of its first pass if it has one. */
struct Kernels
{
	explicit Kernels(Context &context)
	{
		const GjProjection *projection = context.plan.projection;
		int dims = gj_space_dims(context.join.format);
		std::string name;

		filter = context.plan.filter == GJ_FILTER_PRODUCT
					 ? tensor_kernel_for(context, dims, SumType::FLOAT)
					 : cores_kernel_for(context);
		if (context.plan.sketch.scale > 0)
		{
			int axes = projection != nullptr ? projection->axes : dims;

			first_pass = tensor_kernel_for(context, ceil_div(axes, 2), SumType::SKETCH);
			name = projection != nullptr
					   ? "int8 of " + std::to_string(axes) + " projected axes, then "
					   : "int8, then ";
		}
		gj_run_name_filter(context.run, (name + filter.arithmetic.name).c_str());
	}

	TileKernel filter;
	std::optional<TileKernel> first_pass;
};

struct TileSide : DirectorySide
{
	TileSide(Context &context, const Kernels &kernels, Side unsorted, bool builds)
		: DirectorySide(context, std::move(unsorted), builds),
		  images(kernels.filter.make_images(context, side, kernels.filter.width)),
		  sketches(kernels.first_pass
					   ? make_sketches(context, *kernels.first_pass, kernels.filter, images)
					   : TileImages())
	{
	}

	const TileImages images;
	const TileImages sketches;
};

class TileIndex : public Index
{
  public:
	TileIndex(Context &context, Side unsorted)
		: kernels(context), build(context, kernels, std::move(unsorted), true),
		  constants(make_build_constants(context, kernels.filter.arithmetic, build.images)),
		  sketch_constants(
			  kernels.first_pass
				  ? make_build_constants(context, kernels.first_pass->arithmetic, build.sketches)
				  : Array<char>()),
		  account(context.plan.sketch.worth)
	{
	}

	std::unique_ptr<Filter> filter(Context &context, std::optional<Side> probe) const override;

	const Kernels kernels;
	const TileSide build;
	const Array<char> constants;
	const Array<char> sketch_constants;
	mutable SketchAccount account;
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
				  ? std::make_unique<TileSide>(context, index.kernels, std::move(*unsorted), false)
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

	/* A first pass is chosen to let through far fewer pairs than it is worth. */
	double expected_surplus() const override
	{
		return std::min(context.plan.sketch.worth, 1.0) / 16 * probe().count() * build().count();
	}

	void begin(const Pass &pass) override
	{
		const Kernels &kernels = index.kernels;

		pruner.aim(pass);
		constants = make_probe_constants(context, kernels.filter.arithmetic, probes.images,
										 probe().count(), pass.eps);
		if (pass.sure == Sure::COUNT && kernels.filter.tells_sure &&
			gj_space_norm(context.join.format.metric) == GJ_NORM_L2)
			sure = make_sure_constants(context, kernels.filter.arithmetic, probes.images,
									   index.build.images,
									   reinterpret_cast<const float *>(constants.data()), pass.eps);
		else
			sure = {};
		may_sketch = kernels.first_pass &&
					 (pass.every == 1 || build().count() / pass.every >= LEAST_SKETCHED_ROWS);
		if (may_sketch)
			sketch_constants = make_probe_constants(context, kernels.first_pass->arithmetic,
													probes.sketches, probe().count(), pass.eps);
		next_slot = done_slots = 0;
	}

	bool start(int lane, const Stream &stream, Findings findings) override
	{
		Progress &progress = lanes[lane];

		if (progress.needs_list && !list_next_window(lane, stream))
			return false;
		progress.limit = progress.next_item + allowance;
		progress.sketching = may_sketch && index.account.pays();

		const TileKernel &filter = index.kernels.filter;

		if (!progress.sketching)
		{
			launch_slice(lane, stream, findings, filter, &TileSide::images, constants,
						 index.constants);
			return true;
		}
		launch_slice(lane, stream, findings, *index.kernels.first_pass, &TileSide::sketches,
					 sketch_constants, index.sketch_constants);
		sieve(context, stream,
			  {{filter, probes.images},
			   {filter, index.build.images},
			   reinterpret_cast<const float *>(constants.data()),
			   reinterpret_cast<const float *>(index.constants.data()),
			   findings});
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
		if (progress.sketching)
		{
			index.account.note_pass(tally.looked_at, tally.reserved);
			gj_run_count_sketched(context.run, tally.looked_at, tally.reserved);
		}
		else if (may_sketch)
			index.account.note_rest(tally.looked_at);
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
		uint32_t slots = 0;     /* of its window */
		bool sketching = false; /* in its slice */
	};

	void launch_slice(int lane, const Stream &stream, Findings findings, const TileKernel &kernel,
					  const TileImages TileSide::*images, const void *probe_constants,
					  const void *build_constants) const
	{
		launch(kernel.function,
			   {stream, std::min(kernel.blocks, allowance), kernel.threads, kernel.shared_bytes},
			   TileJob{(probes.*images).values, (index.build.*images).values, probe_constants,
					   build_constants, probe().count(), build().count(), kernel.width,
					   items + size_t(lane) * window, listed + lane, lanes[lane].next_item,
					   lanes[lane].limit, findings, sure.probe, sure.build});
	}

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
	Array<char> sketch_constants;
	SureConstants sure;
	bool may_sketch = false; /* in this pass */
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
