/*
 * directory.cu
 *		Sorts rows into the quantile directory, bounds its tiles, and prunes pairs of tiles.
 */
#include "cuda/tiles/directory.cuh"

#include "cuda/primitives.cuh"
#include "cuda/warp.cuh"

namespace gj
{
namespace
{

/*
 * Each level sorts the slices of the level above along its own axis, and cuts them into equal
 * slices of whole tiles. A slice is known by its first place, and also ends where a group does.
 */
void
sort_side(Context &context, Table &table)
{
	TableView rows = table.view();
	Order order(context, rows.count);
	int levels = context.plan.directory_dims;
	int halvings = bits_for(ceil_div(rows.count, TILE_ROWS) - 1);

	if (context.join.grouped)
		order.sort_by(context, bits_for(context.join.build.count),
					  [=] __device__(uint32_t, uint32_t row) { return uint64_t(rows.group(row)); });
	for (int level = 0; level < levels && halvings > 0; level++)
	{
		uint64_t slice_rows = uint64_t(TILE_ROWS) << halvings;
		int axis = context.plan.axes[level];
		double centre = context.plan.centre[axis];
		const uint32_t *row_at = order.rows;

		order.sort_by(
			context, 32 + bits_for(rows.count),
			[=] __device__(uint32_t place, uint32_t row)
			{
				uint32_t first = place & ~(slice_rows - 1);

				if (rows.groups != nullptr)
					first = partition_point(first, place,
											[&](uint32_t index) {
												return rows.group(row_at[index]) < rows.group(row);
											});
				return uint64_t(first) << 32 | sortable(rows.coordinate(row, axis) - centre) >> 32;
			});
		halvings -= ceil_div(halvings, levels - level);
	}
	table.row_at = std::move(order.rows);
}

__device__ __forceinline__ Interval
hull(Interval a, Interval b)
{
	return {fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* For each axis, the hulls of every so many of count intervals, given as interval(axis, index). */
template <typename IntervalOf>
Array<Interval>
hulls(Context &context, int axes, uint32_t count, uint32_t each, IntervalOf interval)
{
	uint32_t boxes = ceil_div(count, each);
	Array<Interval> result(context, size_t(axes) * boxes);
	Interval *out = result;

	for_each(context.stream, result.size(),
			 [=] __device__(size_t thread)
			 {
				 int axis = thread % axes;
				 uint32_t box = thread / axes;
				 Interval all = {INFINITY, -INFINITY};

				 for (uint32_t index = box * each; index < min(count, (box + 1) * each); index++)
					 all = hull(all, interval(axis, index));
				 out[size_t(axis) * boxes + box] = all;
			 });
	return result;
}

Boxes
bound_side(Context &context, const Table &table, bool builds)
{
	TableView rows = table.view();
	int dims = context.plan.directory_dims;
	int axes = dims + context.join.grouped;
	uint32_t tiles = ceil_div(rows.count, TILE_ROWS);
	Array<int> axis_list(context, context.plan.axes, dims);
	const int *axis_of = axis_list;
	Boxes boxes;

	boxes.of_tiles = hulls(context, axes, rows.count, TILE_ROWS,
						   [=] __device__(int k, uint32_t place)
						   {
							   uint32_t row = rows.row_at[place];
							   double value =
								   k < dims ? rows.coordinate(row, axis_of[k]) : rows.group(row);

							   return Interval{value, value};
						   });

	const Interval *of_tiles = boxes.of_tiles;

	if (builds)
		boxes.of_runs = hulls(context, axes, tiles, RUN_TILES,
							  [=] __device__(int k, uint32_t tile)
							  { return of_tiles[size_t(k) * tiles + tile]; });
	return boxes;
}

struct BoxView
{
	const Interval *intervals;
	uint32_t count;

	__device__ Interval at(int axis, uint32_t box) const
	{
		return intervals[size_t(axis) * count + box];
	}
};

struct Pruner
{
	BoxView probe_tiles;
	BoxView build_tiles;
	BoxView build_runs;
	int dims;
	bool grouped;
	bool symmetric;
	GjNorm norm;
	double scale;
	double reach; /* in the images' units, with room for the rounding below */

	__device__ bool near(uint32_t probe_tile, BoxView boxes, uint32_t box) const
	{
		double sum = 0;

		for (int k = 0; k < dims + grouped; k++)
		{
			Interval a = probe_tiles.at(k, probe_tile);
			Interval b = boxes.at(k, box);
			double gap = fmax(fmax(a.low - b.high, b.low - a.high), 0.0);

			if (k < dims)
				sum = gj_norm_add(norm, sum, fmin(gap * scale, GJ_WIDE_LIMIT));
			else if (gap > 0)
				return false;
		}
		return dims == 0 || gj_norm_finish(norm, sum) <= reach;
	}

	/*
	 * Neighbouring slots share a run, and after 32 of them the probe tiles come round again. So the
	 * tiles that are being worked on at one time fit in the L2 cache.
	 */
	__device__ Item item(uint64_t slot) const
	{
		uint32_t run = slot / WARP % build_runs.count;
		Item item = {uint32_t(slot / WARP / build_runs.count * WARP + slot % WARP), run * RUN_TILES,
					 0};
		uint32_t begin = max(item.first_build_tile, symmetric ? item.probe_tile : 0);
		uint32_t end = min(item.first_build_tile + RUN_TILES, build_tiles.count);

		if (item.probe_tile < probe_tiles.count && begin < end &&
			near(item.probe_tile, build_runs, run))
			for (uint32_t tile = begin; tile < end; tile++)
				item.build_tiles |= uint32_t(near(item.probe_tile, build_tiles, tile))
									<< tile % RUN_TILES;
		return item;
	}
};

} // namespace

Directory::Directory(Context &context, const Sides<Table> &tables)
	: context(context), probe_tiles(ceil_div<uint32_t>(context.join.probe.count, TILE_ROWS)),
	  build_tiles(ceil_div<uint32_t>(context.join.build.count, TILE_ROWS)),
	  boxes(tables.map(
		  [&](Table &table, bool builds, bool)
		  {
			  sort_side(context, table);
			  return bound_side(context, table, builds);
		  }))
{
}

uint64_t
Directory::slot_count() const
{
	return uint64_t(round_up<uint32_t>(probe_tiles, WARP)) * ceil_div(build_tiles, RUN_TILES);
}

void
Directory::list(const Stream &stream, uint64_t first_slot, uint32_t slots, Item *items,
				uint32_t *listed) const
{
	const GjJoin &join = context.join;
	const GjPlan &plan = context.plan;
	Pruner pruner = {{boxes.probe->of_tiles, probe_tiles},
					 {boxes.build->of_tiles, build_tiles},
					 {boxes.build->of_runs, ceil_div(build_tiles, RUN_TILES)},
					 plan.directory_dims,
					 join.grouped,
					 join.symmetric,
					 gj_space_norm(join.shape.metric),
					 plan.scale,
					 gj_gap_out_above(gj_image_radius(join.shape, join.eps, plan.scale), 0,
									  plan.directory_dims, GJ_DOUBLE_UNIT)};

	for_each(stream, round_up<uint32_t>(slots, WARP),
			 [=] __device__(uint32_t index)
			 {
				 Item item = index < slots ? pruner.item(first_slot + index) : Item{};
				 uint32_t full = __ballot_sync(ALL_LANES, item.build_tiles != 0);

				 if (full == 0)
					 return;

				 uint32_t at = warp_reserve(listed, __popc(full)) + lanes_before(full);

				 if (item.build_tiles != 0)
					 items[at] = item;
			 });
}

} // namespace gj
