/*
 * directory.cu
 *		Sorts a side into the quantile directory, and bounds its tiles.
 */
#include "cuda/tiles/directory.cuh"

namespace gj
{
namespace
{

/* Sorts the rows of a scan, where some order makes the join faster. */
void
order_for_scan(Context &context, Side &side, bool builds)
{
	const GjJoin &join = context.join;

	/* In a table sorted by position, every next row could be nearer than all before it. */
	if (join.kind == GJ_JOB_NEAREST && builds)
		side.sort_by(context, 32,
					 [] __device__(const SideView &, uint32_t, uint32_t row)
					 { return gj_id_hash(row) >> 32; });

	/* Half of all pairs of tiles then fail the relation whole. */
	if (join.kind == GJ_JOB_PAIRS && gj_join_prunes_by_key(&join))
		side.sort_by(context, 64,
					 [] __device__(const SideView &rows, uint32_t, uint32_t row)
					 { return uint64_t(rows.keys[row]) ^ uint64_t(1) << 63; });
}

/*
 * Each level sorts the slices of the level above along its own axis, and cuts them into equal
 * slices of whole tiles. A slice is known by its first index, and also ends where a group does.
 */
Side
sorted(Context &context, Side side, bool builds)
{
	int levels = context.plan.directory_dims;
	int halvings = bits_for(ceil_div(side.count(), TILE_ROWS) - 1);

	if (levels == 0 && !side.arranged)
		order_for_scan(context, side, builds);
	if (context.join.grouped)
		side.sort_by(context, bits_for(context.join.build.count),
					 [] __device__(const SideView &rows, uint32_t, uint32_t row)
					 { return uint64_t(rows.group(row)); });
	for (int level = 0; level < levels && halvings > 0; level++)
	{
		uint64_t slice_rows = uint64_t(TILE_ROWS) << halvings;
		int axis = context.plan.axes[level];
		double centre = context.plan.centre[axis];

		side.sort_by(context, 32 + bits_for(side.count()),
					 [=] __device__(const SideView &rows, uint32_t place, uint32_t row)
					 {
						 uint64_t first = max(uint32_t(place & ~(slice_rows - 1)),
											  rows.places_of(rows.group(row)).begin);

						 return first << 32 | sortable(rows.coordinate(row, axis) - centre) >> 32;
					 });
		halvings -= ceil_div(halvings, levels - level);
	}
	return side;
}

/* For each axis, merges count intervals, `each` at a time. interval(axis, index) gives them. */
template <typename IntervalOf>
Array<Interval>
hulls(Context &context, uint32_t count, uint32_t each, IntervalOf interval)
{
	int axes = context.plan.directory_dims + EXTRA_AXES;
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
				 {
					 Interval one = interval(axis, index);

					 all = {fmin(all.low, one.low), fmax(all.high, one.high)};
				 }
				 out[size_t(axis) * boxes + box] = all;
			 });
	return result;
}

Array<Interval>
bound_tiles(Context &context, SideView rows)
{
	int dims = context.plan.directory_dims;
	Array<int> axis_list(context, context.plan.axes, dims);
	const int *axes = axis_list;

	return hulls(context, rows.count, TILE_ROWS,
				 [=] __device__(int k, uint32_t place)
				 {
					 uint32_t row = rows.row_at[place];
					 double value = k < dims                 ? rows.coordinate(row, axes[k])
									: k == dims + GROUP_AXIS ? rows.group(row)
															 : double(rows.keys[row]);

					 return Interval{value, value};
				 });
}

Array<Interval>
bound_runs(Context &context, BoxView tiles)
{
	return hulls(context, tiles.count, RUN_TILES,
				 [=] __device__(int k, uint32_t tile) { return tiles.at(k, tile); });
}

} // namespace

DirectorySide::DirectorySide(Context &context, Side unsorted, bool builds)
	: side(sorted(context, std::move(unsorted), builds)),
	  tile_boxes(bound_tiles(context, side.view())),
	  run_boxes(builds ? bound_runs(context, tiles()) : Array<Interval>())
{
}

} // namespace gj
