/*
 * images.cuh
 *		Makes the images and the constants of bounds.h, in the layout that a tile kernel wants.
 */
#pragma once

#include <cuda_fp16.h>

#include "cuda/tiles/kernel.cuh"

namespace gj
{

/* How images of each type are rounded, and the type and the accuracy of the sums over them. */
template <typename Value>
struct Precision;

template <>
struct Precision<__half>
{
	using Sum = float;
	static constexpr double LIMIT = GJ_HALF_LIMIT;
	static constexpr double UNIT = GJ_TENSOR_UNIT;
	__device__ static __half narrow(double value) { return __double2half(value); }
	__device__ static double widen(__half value) { return __half2float(value); }
};

template <typename Value>
struct Precision
{
	using Sum = Value;
	static constexpr double LIMIT = GJ_WIDE_LIMIT;
	static constexpr double UNIT = sizeof(Value) == sizeof(float) ? GJ_FLOAT_UNIT : GJ_DOUBLE_UNIT;
	__device__ static Value narrow(double value) { return Value(value); }
	__device__ static double widen(Value value) { return value; }
};

template <typename Sum>
__device__ __forceinline__ Sum
narrow_down(double value)
{
	return sizeof(Sum) == sizeof(float) ? gj_float_below(value) : value;
}

/*
 * A filter of products passes a pair if a . b - build constant >= probe constant. A filter of
 * differences has no build constant, and passes it if minus its sum is >= the probe constant.
 * Padding gets constants that pass nothing.
 */
template <typename Value, typename Layout>
struct ImageMaker
{
	using Sum = typename Precision<Value>::Sum;

	TableView rows;
	const double *centre;
	double scale;
	double radius;
	GjProductBound bound;
	bool products;
	int width;
	Value *values;
	Sum *probe_constants;
	Sum *build_constants;

	__device__ void operator()(uint32_t place) const
	{
		int dims = place < rows.count ? gj_space_dims(rows.shape) : 0;
		GjPoint point = rows.point(rows.row_at[min(place, rows.count - 1)]);
		GjImageSums sums = {0, 0, false};
		double length = 0;

		for (int axis = 0; axis < dims; axis++)
		{
			double exact = gj_image_at(gj_point_at(rows.shape, &point, axis), centre[axis], scale,
									   Precision<Value>::LIMIT);
			Value value = Precision<Value>::narrow(exact);
			double rounded = Precision<Value>::widen(value);

			values[Layout::index(place, axis, width)] = value;
			sums.squared += rounded * rounded;
			sums.moved += (exact - rounded) * (exact - rounded);
			sums.clamped |= fabs(exact) == Precision<Value>::LIMIT;
			length = gj_norm_add(bound.norm, length, fabs(rounded));
		}
		if (probe_constants != nullptr)
			probe_constants[place] =
				dims == 0 ? INFINITY : narrow_down<Sum>(probe_constant(sums, length));
		if (build_constants != nullptr)
			build_constants[place] =
				dims == 0 ? INFINITY : narrow_down<Sum>(gj_build_constant(bound, sums));
	}

	__device__ double probe_constant(GjImageSums sums, double length) const
	{
		if (products)
			return gj_probe_constant(bound, sums, radius);

		double out = gj_gap_out_above(radius, gj_norm_finish(bound.norm, length), width,
									  Precision<Value>::UNIT);

		return bound.norm == GJ_NORM_L2 ? -out * out : -out;
	}
};

/* Layout::index(place, axis, width) says where a value goes. */
template <typename Value, typename Layout>
Sides<TileImages>
make_tile_images(Context &context, const Sides<Table> &tables, int width, bool products)
{
	using Sum = typename Precision<Value>::Sum;
	const GjJoin &join = context.join;
	const GjPlan &plan = context.plan;
	int dims = gj_space_dims(join.shape);
	Array<double> centre(context, plan.centre, dims);
	GjProductBound bound = {gj_space_norm(join.shape.metric),
							gj_summing_error(dims, Precision<Value>::UNIT), plan.balance};

	return tables.map(
		[&](const Table &table, bool builds, bool probes)
		{
			size_t places = round_up<size_t>(table.ids.size(), TILE_ROWS);
			TileImages images = {
				Array<char>::zeros(context, places * width * sizeof(Value)),
				Array<char>(context, probes ? places * sizeof(Sum) : 0),
				Array<char>(context, builds && products ? places * sizeof(Sum) : 0)};

			for_each(context.stream, places,
					 ImageMaker<Value, Layout>{
						 table.view(), centre, plan.scale,
						 gj_image_radius(join.shape, join.eps, plan.scale), bound, products, width,
						 reinterpret_cast<Value *>(images.values.data()),
						 reinterpret_cast<Sum *>(images.probe_constants.data()),
						 reinterpret_cast<Sum *>(images.build_constants.data())});
			return images;
		});
}

} // namespace gj
