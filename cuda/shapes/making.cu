/*
 * making.cu
 *		Builds the boxes and trees of a layer's shapes, as engine/shapes/arena.c does for one.
 *
 * Each step has a thread for each corner, run, part or row, so one huge shape is shared out as well
 * as many small ones are.
 */
#include "cuda/shapes/layer.cuh"

namespace gj
{
namespace
{

struct Making
{
	GjBoxSpace space;
	uint32_t row_count;
	uint32_t part_count;
	uint32_t run_count;
	const GjFlatRow *rows;
	const GjFlatPart *headings;
	uint32_t *run_parts;
	bool *has_length; /* by part */
	GjShape *shapes;
	GjPart *parts;

	__device__ TreeItem run(uint32_t index) const
	{
		uint32_t part = run_parts[index];

		return {gj_runs_of(&parts[part]), index - headings[part].first_run};
	}

	__device__ TreeItem part(uint32_t index) const
	{
		uint32_t row = headings[index].row;

		return {gj_parts_of(&shapes[row]), index - rows[row].first_part};
	}

	__device__ GjShape *shape_of(uint32_t part) const { return &shapes[headings[part].row]; }
};

__device__ GjBox
empty_box()
{
	return {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

/* Floats that are not negative order as their bits do, and the others the other way round. */
__device__ void
widen_atomically(GjBox *box, const GjBox &other)
{
	for (int axis = 0; axis < 3; axis++)
	{
		int low = __float_as_int(other.low[axis]);
		int high = __float_as_int(other.high[axis]);

		if (low >= 0)
			atomicMin(reinterpret_cast<int *>(&box->low[axis]), low);
		else
			atomicMax(reinterpret_cast<unsigned *>(&box->low[axis]), unsigned(low));
		if (high >= 0)
			atomicMax(reinterpret_cast<int *>(&box->high[axis]), high);
		else
			atomicMin(reinterpret_cast<unsigned *>(&box->high[axis]), unsigned(high));
	}
}

/* On the sphere the inside of a ring bulges out of the box of its edges, so it gets a box anew. */
__device__ bool
bulges_whole(int axes, const GjPart &part)
{
	return axes == 3 && part.kind != GJ_PART_LINE;
}

Array<double>
upload_corners(Context &context, const GjFlatShapes &flat, int axes)
{
	Array<double> sent(context, flat.corners, 2 * flat.total.corners);

	if (axes == 2)
		return sent;

	Array<double> vectors(context, 3 * flat.total.corners);
	const double *positions = sent;
	double *corners = vectors;

	for_each(context.stream, flat.total.corners,
			 [=] __device__(size_t index)
			 { gj_unit_vector(positions + 2 * index, corners + 3 * index); });
	return vectors;
}

void
lay_out(cudaStream_t stream, Making making, const Layer &layer)
{
	const double *corners = layer.corners;
	GjLanes *lanes = layer.lanes;
	uint32_t *part_rows = layer.part_rows;

	for_each(stream, making.row_count,
			 [=] __device__(uint32_t index)
			 {
				 GjFlatRow row = making.rows[index];

				 making.shapes[index] = {making.parts + row.first_part,
										 lanes + row.first_lane,
										 row.size,
										 empty_box(),
										 row.part_count,
										 row.corner_count};
			 });
	for_each(stream, making.part_count,
			 [=] __device__(uint32_t index)
			 {
				 GjFlatPart heading = making.headings[index];

				 making.parts[index] = {corners + size_t(heading.first_corner) * making.space.axes,
										lanes + heading.first_lane,
										empty_box(),
										heading.corner_count,
										heading.kind,
										heading.polygon};
				 part_rows[index] = heading.row;
			 });
}

void
box_runs(cudaStream_t stream, Making making, uint32_t most_runs)
{
	int axes = making.space.axes;

	for_each(stream, making.run_count,
			 [=] __device__(uint32_t index)
			 {
				 uint32_t owner = making.run_parts[index] =
					 owner_of(index, making.part_count,
							  [&](uint32_t part) { return making.headings[part].first_run; });
				 GjPart *part = &making.parts[owner];
				 TreeItem run = making.run(index);
				 GjCorners corners = gj_corners_of_runs(part, axes, run.item, 1);
				 GjExtent extent = gj_extent_of(&making.space, corners.first, corners.count);
				 GjBox box = gj_box_around(axes, &extent, axes == 3 ? gj_bulge(&extent) : 0);

				 gj_box_tree_set(run.tree, axes, run.item, &box);
				 widen_atomically(
					 &part->box, bulges_whole(axes, *part) ? gj_box_around(axes, &extent, 0) : box);
				 if (gj_has_chord_over(corners, axes, 0))
					 making.has_length[owner] = true;
			 });
	finish_trees(stream, axes, making.run_count, most_runs,
				 [=] __device__(uint32_t index) { return making.run(index); });
}

void
box_parts(cudaStream_t stream, Making making)
{
	for_each(stream, making.part_count,
			 [=] __device__(uint32_t index)
			 {
				 GjPart &part = making.parts[index];
				 GjBox box = part.box;
				 GjExtent extent = {{box.low[0], box.low[1], box.low[2]},
									{box.high[0], box.high[1], box.high[2]}};

				 if (bulges_whole(making.space.axes, part))
					 part.box = box = gj_box_around(3, &extent, gj_bulge(&extent));
				 widen_atomically(&making.shape_of(index)->box, box);
				 gj_note_part(making.shape_of(index), part.kind, making.has_length[index]);
			 });
}

void
doubt_on_sphere(cudaStream_t stream, Making making)
{
	for_each(stream, making.run_count,
			 [=] __device__(uint32_t index)
			 {
				 const GjPart *part = &making.parts[making.run_parts[index]];

				 if (gj_corners_are_doubtful(
						 part, gj_corners_of_runs(part, 3, making.run(index).item, 1)))
					 making.shape_of(making.run_parts[index])->is_opaque = true;
			 });
	for_each(stream, making.row_count,
			 [=] __device__(uint32_t row) { gj_settle_on_sphere(&making.shapes[row]); });
}

/* Afterwards, only a heading's row still describes the part with its index. */
void
sort_parts(Context &context, Making making)
{
	Array<uint64_t> keys(context, making.part_count);
	Array<uint32_t> order = count_up(context, making.part_count);
	Array<GjPart> unsorted(context, making.part_count);
	uint64_t *key = keys;
	GjPart *before = unsorted;

	for_each(context.stream, making.part_count,
			 [=] __device__(uint32_t index)
			 {
				 const GjShape *shape = making.shape_of(index);
				 GjCurveFrame frame = gj_curve_within(&shape->box, making.space.axes);

				 before[index] = making.parts[index];
				 key[index] = uint64_t(making.headings[index].row) << 32;
				 if (shape->part_count > GJ_BOX_LANES)
					 key[index] |=
						 gj_curve_place(&frame, &before[index].box) >> (GJ_CURVE_BITS - 32);
			 });
	sort_pairs(context, keys, order, 32 + bits_for(making.row_count));

	const uint32_t *source = order;

	for_each(context.stream, making.part_count,
			 [=] __device__(uint32_t index) { making.parts[index] = before[source[index]]; });
}

void
index_parts(cudaStream_t stream, Making making, uint32_t most_parts)
{
	int axes = making.space.axes;

	for_each(stream, making.part_count,
			 [=] __device__(uint32_t index)
			 {
				 TreeItem part = making.part(index);

				 gj_box_tree_set(part.tree, axes, part.item, &making.parts[index].box);
			 });
	finish_trees(stream, axes, making.part_count, most_parts,
				 [=] __device__(uint32_t index) { return making.part(index); });
}

} // namespace

void
make_shapes(Context &context, const GjFlatShapes &flat, Layer &layer)
{
	GjShapeRoom total = flat.total;

	layer.corners = upload_corners(context, flat, layer.space.axes);
	layer.shapes = Array<GjShape>(context, layer.count);
	layer.parts = Array<GjPart>(context, total.parts);
	layer.part_rows = Array<uint32_t>(context, total.parts);
	layer.lanes = Array<GjLanes>(context, total.lanes);
	layer.largest_size = flat.largest_size;

	Array<GjFlatRow> rows(context, flat.rows, layer.count);
	Array<GjFlatPart> headings(context, flat.parts, total.parts);
	Array<uint32_t> run_parts(context, total.runs);
	auto has_length = Array<bool>::zeros(context, total.parts);
	Making making = {
		layer.space, layer.count, uint32_t(total.parts), uint32_t(total.runs), rows, headings,
		run_parts,   has_length,  layer.shapes,          layer.parts};

	lay_out(context.stream, making, layer);
	box_runs(context.stream, making, flat.most_runs);
	box_parts(context.stream, making);
	if (layer.space.axes == 3)
		doubt_on_sphere(context.stream, making);
	if (flat.most_parts > GJ_BOX_LANES)
		sort_parts(context, making);
	if (flat.most_parts > 1)
		index_parts(context.stream, making, flat.most_parts);
}

} // namespace gj
