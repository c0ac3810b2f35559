/*
 * layer.cu
 *		Uploads records, checks their positions, and sorts boxes along the curve.
 */
#include "cuda/shapes/layer.cuh"

namespace gj
{
namespace
{

void
upload_records(Context &context, const GjRows &rows, Layer &layer)
{
	for (const GjChunk *chunk = rows.chunks; chunk < rows.chunks + rows.chunk_count; chunk++)
	{
		context.stop_if_asked();
		gj_gpu_pin(chunk->buffer);
		GJ_CUDA(cudaMemcpyAsync(layer.records + chunk->first * layer.stride, chunk->records,
								chunk->count * layer.stride, cudaMemcpyHostToDevice,
								context.stream));
	}
}

struct Census
{
	bool has_shapes;
	bool has_unusable;
};

/* Whether any row is a shape. A point that is not finite fails the run. */
bool
check_positions(Context &context, LayerView layer)
{
	auto result = Array<Census>::zeros(context, 1);
	Census *census = result;

	for_each(context.stream, layer.count,
			 [=] __device__(uint32_t row)
			 {
				 const double *position = layer.position(row);

				 if (gj_position_is_shape(position))
					 census->has_shapes = true;
				 else if (!isfinite(position[0]) || !isfinite(position[1]))
					 census->has_unusable = true;
			 });

	Census found = context.stream.read(census);

	if (!found.has_unusable)
		return found.has_shapes;
	gj_run_fail(context.run, GJ_ERROR_PROTOCOL, "A position is not usable.");
	throw Stopped();
}

} // namespace

Layer::Layer(Context &context, const GjRows &rows, const GjBoxSpace &space)
	: space(space), frame(gj_frame_for(&context.join, &rows, &space)), count(rows.count),
	  grouped(context.join.grouped), stride(context.join.stride), records(context, count * stride)
{
	GjFlatShapes flat;

	upload_records(context, rows, *this);
	if (!check_positions(context, view()))
		return;
	if (!gj_flatten_shapes(context.run, &context.join, &rows, &flat))
		throw Stopped();

	HostMemory held = hold(context.run, flat.rows);

	if (flat.rows != nullptr)
		make_shapes(context, flat, *this);
}

Order
order_boxes(Context &context, const Layer &layer, uint32_t count, const GjBox *boxes,
			const uint32_t *rows)
{
	Order order = {count_up(context, count)};
	Array<uint64_t> keys(context, count);
	LayerView view = layer.view();
	GjCurveFrame frame = layer.frame;
	uint64_t *key = keys;

	for_each(context.stream, count,
			 [=] __device__(uint32_t index)
			 {
				 GjBox box = boxes != nullptr ? boxes[index] : view.box(index);

				 key[index] = gj_key_of_box(&frame, &box);
			 });
	sort_pairs(context, keys, order.items, GJ_ENTRY_KEY_BITS);
	if (!layer.grouped)
		return order;

	const uint32_t *items = order.items;
	uint64_t *group = keys;

	for_each(context.stream, count,
			 [=] __device__(uint32_t place)
			 { group[place] = view.group(rows != nullptr ? rows[items[place]] : items[place]); });
	sort_pairs(context, keys, order.items, 64);
	order.groups = std::move(keys);
	return order;
}

} // namespace gj
