/*
 * index.cu
 *		Cuts sprawling shapes into pieces, and builds the tree over rows and pieces.
 */
#include "cuda/shapes/index.cuh"

namespace gj
{
namespace
{

/* A shape with more stays whole, which bounds the walk of IndexView::is_first_near(). */
constexpr uint32_t MOST_PIECES = 1 << 16;

/* The pieces that all the shapes would have, numbered in the order of their parts. */
struct Pieces
{
	LayerView layer;
	const GjPart *parts;
	const uint32_t *part_rows;
	uint32_t part_count;
	const uint32_t *first_of_part; /* and then their count */

	__device__ uint32_t part_of(uint32_t piece) const
	{
		return owner_of(piece, part_count, [&](uint32_t part) { return first_of_part[part]; });
	}

	__device__ GjBox box(uint32_t part, uint32_t piece) const
	{
		return gj_box_of_piece(&layer.space, &parts[part], piece - first_of_part[part]);
	}

	__device__ Range of_row(uint32_t row) const
	{
		const uint32_t *first = first_of_part + (layer.shapes[row].parts - parts);

		return {first[0], first[layer.shapes[row].part_count]};
	}
};

/* Replaces counts with the sums before each, and returns the total. The last count must be 0. */
uint32_t
add_up(Context &context, Array<uint32_t> &counts)
{
	exclusive_sum(context, counts, counts.size());
	return context.stream.read(counts + counts.size() - 1);
}

uint32_t
number_pieces(Context &context, const Layer &layer, Array<uint32_t> &first_of_part)
{
	const GjPart *parts = layer.parts;
	uint32_t *counts = first_of_part;

	for_each(context.stream, layer.parts.size(),
			 [=] __device__(uint32_t part) { counts[part] = gj_pieces_of_part(&parts[part]); });
	return add_up(context, first_of_part);
}

/* Marks the shapes that are cut up, sets the first entry of each row, and returns their count. */
uint32_t
number_entries(Context &context, Pieces pieces, uint32_t piece_count, Array<uint32_t> &first_of_row)
{
	auto areas = Array<double>::zeros(context, pieces.layer.count);
	double *area = areas;
	uint32_t *counts = first_of_row;

	for_each(context.stream, piece_count,
			 [=] __device__(uint32_t piece)
			 {
				 uint32_t part = pieces.part_of(piece);
				 GjBox box = pieces.box(part, piece);

				 atomicAdd(&area[pieces.part_rows[part]], gj_area_of(&box));
			 });
	for_each(context.stream, pieces.layer.count,
			 [=] __device__(uint32_t row)
			 {
				 GjShape *shape = &pieces.layer.shapes[row];
				 uint32_t own = pieces.of_row(row).size();

				 shape->split = own > 1 && own <= MOST_PIECES && gj_shape_sprawls(shape, area[row]);
				 counts[row] = shape->split != 0 ? own : 1;
			 });
	return add_up(context, first_of_row);
}

/* The entries in the order of their rows. The arrays are empty if every row is one entry. */
struct Unsorted
{
	Array<GjBox> boxes;
	Array<uint32_t> rows;
	Array<uint32_t> first_of_row;
};

Unsorted
cut_shapes(Context &context, const Layer &layer)
{
	if (layer.parts.size() == 0)
		return {};

	auto first_of_part = Array<uint32_t>::zeros(context, layer.parts.size() + 1);
	auto first_of_row = Array<uint32_t>::zeros(context, layer.count + size_t(1));
	Pieces pieces = {layer.view(), layer.parts, layer.part_rows, uint32_t(layer.parts.size()),
					 first_of_part};
	uint32_t count =
		number_entries(context, pieces, number_pieces(context, layer, first_of_part), first_of_row);

	if (count == layer.count)
		return {};

	Unsorted unsorted = {Array<GjBox>(context, count), Array<uint32_t>(context, count),
						 std::move(first_of_row)};
	GjBox *boxes = unsorted.boxes;
	uint32_t *rows = unsorted.rows;
	const uint32_t *firsts = unsorted.first_of_row;

	for_each(context.stream, count,
			 [=] __device__(uint32_t entry)
			 {
				 uint32_t row = rows[entry] =
					 owner_of(entry, pieces.layer.count, [&](uint32_t at) { return firsts[at]; });
				 uint32_t piece = pieces.of_row(row).begin + (entry - firsts[row]);

				 boxes[entry] = pieces.layer.shapes[row].split != 0
									? pieces.box(pieces.part_of(piece), piece)
									: pieces.layer.box(row);
			 });
	return unsorted;
}

/* The items of a tree over so many entries. A single one is there twice. */
uint32_t
tree_items(uint32_t entries)
{
	return std::max(entries, 2u);
}

/* A tree over boxes, or if those are null over the rows. order may be null too. */
Array<GjLanes>
build_tree(Context &context, LayerView layer, uint32_t count, const GjBox *boxes,
		   const uint32_t *order)
{
	int axes = layer.space.axes;
	Array<GjLanes> nodes(context, gj_box_tree_lanes(tree_items(count), axes));
	GjBoxTree tree = {nodes, tree_items(count)};

	for_each(context.stream, tree.items,
			 [=] __device__(uint32_t item)
			 {
				 uint32_t source = order != nullptr ? order[item % count] : item % count;
				 GjBox box = boxes != nullptr ? boxes[source] : layer.box(source);

				 gj_box_tree_set(tree, axes, item, &box);
			 });
	finish_trees(context.stream, axes, tree.items, tree.items,
				 [=] __device__(uint32_t item) {
					 return TreeItem{tree, item};
				 });
	return nodes;
}

Array<uint32_t>
gather(Context &context, const uint32_t *values, const Array<uint32_t> &order)
{
	Array<uint32_t> gathered(context, order.size());
	const uint32_t *source = order;
	uint32_t *value = gathered;

	for_each(context.stream, order.size(),
			 [=] __device__(uint32_t index) { value[index] = values[source[index]]; });
	return gathered;
}

} // namespace

ShapeIndex::ShapeIndex(Context &context)
	: layer(context, context.join.build, gj_space_for(&context.join, &context.join.build))
{
	context.begin_phase(GJ_PHASE_BUILD);

	Unsorted unsorted = cut_shapes(context, layer);

	entry_count = std::max<size_t>(unsorted.rows.size(), layer.count);

	Order order = order_boxes(context, layer, entry_count, unsorted.boxes, unsorted.rows);

	nodes = build_tree(context, layer.view(), entry_count, unsorted.boxes, order.items);
	groups = std::move(order.groups);
	if (entry_count == layer.count)
	{
		rows = std::move(order.items);
		return;
	}
	rows = gather(context, unsorted.rows, order.items);
	unsorted_nodes = build_tree(context, layer.view(), entry_count, unsorted.boxes, nullptr);
	unsorted_of = std::move(order.items);
	first_of_row = std::move(unsorted.first_of_row);
}

IndexView
ShapeIndex::view() const
{
	uint32_t items = tree_items(entry_count);

	return {layer.view(), layer.largest_size,      entry_count, {nodes, items}, rows,
			groups,       {unsorted_nodes, items}, unsorted_of, first_of_row};
}

} // namespace gj
