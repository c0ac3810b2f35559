/*
 * images.cuh
 *		Makes the images of bounds.h, in the type and the layout that a tile kernel wants.
 */
#pragma once

#include <cuda_fp16.h>

#include "cuda/tiles/kernel.cuh"

namespace gj
{

/* Where an axis of a row lies in the images for the ordinary cores: axis by axis within each tile.
 */
struct AxisLayout
{
	__device__ static size_t index(uint32_t place, int axis, int width)
	{
		return (size_t(place / TILE_ROWS) * width + axis) * TILE_ROWS + place % TILE_ROWS;
	}
};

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

/* Adds up the lanes' parts of one image's size, before gj_norm_finish(). All lanes must call. */
__device__ __forceinline__ ImageSize
warp_total(GjNorm norm, ImageSize size)
{
	for (int step = 1; step < WARP; step *= 2)
	{
		double length = __shfl_xor_sync(ALL_LANES, size.length, step);

		size.sums.squared += __shfl_xor_sync(ALL_LANES, size.sums.squared, step);
		size.sums.moved += __shfl_xor_sync(ALL_LANES, size.sums.moved, step);
		size.length = norm == GJ_NORM_LINF ? fmax(size.length, length) : size.length + length;
	}
	size.sums.clamped = __any_sync(ALL_LANES, size.sums.clamped);
	return size;
}

/* Makes a side's images. Layout::index(sorted index, axis, width) says where a value goes. */
template <typename Value, typename Layout>
TileImages
make_images(Context &context, const Side &side, int width)
{
	constexpr bool halves = std::is_same_v<Value, __half>;
	constexpr double limit = halves ? GJ_HALF_LIMIT : GJ_WIDE_LIMIT;
	SideView rows = side.view();
	int dims = gj_space_dims(rows.format);
	Array<double> centre_list(context, context.plan.centre, dims);
	TileImages images = {Array<char>::zeros(context, round_up<size_t>(rows.count, TILE_ROWS) *
														 width * sizeof(Value)),
						 Array<ImageSize>(context, rows.count)};
	const double *centre = centre_list;
	double scale = context.plan.scale;
	Value *values = reinterpret_cast<Value *>(images.values.data());
	ImageSize *sizes = images.sizes;
	int team = dims >= 2 * WARP ? WARP : 1; /* the lanes that share a row */

	for_each(context.stream, size_t(rows.count) * team,
			 [=] __device__(size_t thread)
			 {
				 uint32_t place = team == 1 ? thread : thread / WARP;
				 int member = team == 1 ? 0 : lane_id();
				 GjNorm norm = gj_space_norm(rows.format.metric);
				 GjPoint point = rows.point(rows.row_at[place]);
				 ImageSize size = {};

				 for (int axis = member; axis < dims; axis += team)
				 {
					 double exact = gj_image_at(gj_point_at(rows.format, &point, axis),
												centre[axis], scale, limit);
					 Value value = narrow<Value>(exact);
					 double rounded = widen(value);

					 values[Layout::index(place, axis, width)] = value;
					 size.sums.squared += rounded * rounded;
					 size.sums.moved += (exact - rounded) * (exact - rounded);
					 size.sums.clamped |= fabs(exact) == limit;
					 size.length = gj_norm_add(norm, size.length, fabs(rounded));
				 }
				 if (team > 1)
					 size = warp_total(norm, size);
				 if (halves)
					 size.sums.moved += gj_summing_error(dims, GJ_TENSOR_UNIT) * GJ_TENSOR_FLOOR;
				 if (member == 0)
					 sizes[place] = {size.sums, gj_norm_finish(norm, size.length)};
			 });
	return images;
}

} // namespace gj
