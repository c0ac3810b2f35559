/*
 * images.cuh
 *		Makes the images of bounds.h, in the type and the layout that a tile kernel wants.
 */
#pragma once

#include <cuda_fp16.h>

#include "cuda/tiles/kernel.cuh"

namespace gj
{

template <typename Value>
__device__ __forceinline__ Value
narrow(double value)
{
	if constexpr (std::is_same_v<Value, __half>)
		return __double2half(value);
	else
		return Value(value);
}

template <typename Value>
__device__ __forceinline__ double
widen(Value value)
{
	if constexpr (std::is_same_v<Value, __half>)
		return __half2float(value);
	else
		return value;
}

/* Layout::index(place, axis, width) says where a value goes. */
template <typename Value, typename Layout>
TileImages
make_images(Context &context, const Side &side, int width)
{
	constexpr bool halves = std::is_same_v<Value, __half>;
	constexpr double limit = halves ? GJ_HALF_LIMIT : GJ_WIDE_LIMIT;
	SideView rows = side.view();
	int dims = gj_space_dims(rows.shape);
	Array<double> centre_list(context, context.plan.centre, dims);
	TileImages images = {Array<char>::zeros(context, round_up<size_t>(rows.count, TILE_ROWS) *
														 width * sizeof(Value)),
						 Array<ImageSize>(context, rows.count)};
	const double *centre = centre_list;
	double scale = context.plan.scale;
	Value *values = reinterpret_cast<Value *>(images.values.data());
	ImageSize *sizes = images.sizes;

	for_each(
		context.stream, rows.count,
		[=] __device__(uint32_t place)
		{
			GjNorm norm = gj_space_norm(rows.shape.metric);
			GjPoint point = rows.point(rows.row_at[place]);
			GjImageSums sums = {
				0, halves ? gj_summing_error(dims, GJ_TENSOR_UNIT) * GJ_TENSOR_FLOOR : 0, false};
			double length = 0;

			for (int axis = 0; axis < dims; axis++)
			{
				double exact =
					gj_image_at(gj_point_at(rows.shape, &point, axis), centre[axis], scale, limit);
				Value value = narrow<Value>(exact);
				double rounded = widen(value);

				values[Layout::index(place, axis, width)] = value;
				sums.squared += rounded * rounded;
				sums.moved += (exact - rounded) * (exact - rounded);
				sums.clamped |= fabs(exact) == limit;
				length = gj_norm_add(norm, length, fabs(rounded));
			}
			sizes[place] = {sums, gj_norm_finish(norm, length)};
		});
	return images;
}

} // namespace gj
