/*
 * constants.cu
 *		The one number for each row that a tile kernel compares its sums with.
 */
#include "cuda/tiles/images.cuh"

namespace gj
{
namespace
{

/* Stores constant_of(place), rounded down so as to lose no pair. Padding passes no pair. */
template <typename ConstantOf>
Array<char>
make_constants(Context &context, SumType type, uint32_t count, ConstantOf constant_of)
{
	size_t places = round_up<size_t>(count, TILE_ROWS);
	Array<char> constants(context,
						  places * (type == SumType::DOUBLE ? sizeof(double) : sizeof(float)));
	void *out = constants;

	for_each(context.stream, places,
			 [=] __device__(uint32_t place)
			 {
				 double constant = place < count ? constant_of(place) : INFINITY;

				 if (type == SumType::DOUBLE)
					 static_cast<double *>(out)[place] = constant;
				 else if (type == SumType::FLOAT)
					 static_cast<float *>(out)[place] = gj_float_below(constant);
				 else if (type == SumType::SKETCH)
					 static_cast<int *>(out)[place] = gj_sketch_constant(constant);
				 else
					 static_cast<int *>(out)[place] =
						 int(ceil(fmin(fmax(constant, -1.0 * GJ_MAX_DIMS), 1.0)));
			 });
	return constants;
}

/* Stores constant_of(place), rounded up so as to take no pair for sure that is not. */
template <typename ConstantOf>
Array<float>
make_upper_constants(Context &context, uint32_t count, ConstantOf constant_of)
{
	Array<float> constants(context, round_up<size_t>(count, TILE_ROWS));
	float *out = constants;

	for_each(context.stream, constants.size(),
			 [=] __device__(uint32_t place)
			 { out[place] = place < count ? gj_float_above(constant_of(place)) : INFINITY; });
	return constants;
}

/* The bits that are set in the image of a bit string. */
__device__ int
count_ones(GjFormat format, const uint32_t *words, uint32_t place)
{
	int width = int(gj_position_bytes(format.element, format.dims) / sizeof(uint32_t));
	int ones = 0;

	for (int word = 0; word < width; word++)
		ones += __popc(words[AxisLayout::index(place, word, width)]);
	return ones;
}

GjProductBound
product_bound(const Context &context, const Arithmetic &arithmetic)
{
	GjFormat format = context.join.format;

	return {gj_space_norm(format.metric), gj_summing_error(gj_space_dims(format), arithmetic.unit),
			arithmetic.sum_type == SumType::SKETCH ? context.plan.sketch.balance
												   : context.plan.balance};
}

/* How much further apart a kernel may see two rows than their images are. */
double
stretch_of(const GjPlan &plan, const Arithmetic &arithmetic)
{
	if (arithmetic.sum_type != SumType::SKETCH)
		return 1;
	return plan.sketch.scale * (plan.projection != nullptr ? plan.projection->stretch : 1);
}

} // namespace

Array<char>
make_build_constants(Context &context, const Arithmetic &arithmetic, const TileImages &images)
{
	GjProductBound bound = product_bound(context, arithmetic);
	const ImageSize *sizes = images.sizes;

	if (!arithmetic.products)
		return {};
	return make_constants(context, arithmetic.sum_type, images.sizes.size(),
						  [=] __device__(uint32_t place)
						  { return gj_build_constant(bound, sizes[place].sums); });
}

Array<char>
make_probe_constants(Context &context, const Arithmetic &arithmetic, const TileImages &images,
					 uint32_t count, Radii eps)
{
	GjProductBound bound = product_bound(context, arithmetic);
	GjFormat format = context.join.format;
	double scale = context.plan.scale;
	const ImageSize *sizes = images.sizes;
	auto words = reinterpret_cast<const uint32_t *>(images.values.data());
	bool products = arithmetic.products;
	double unit = arithmetic.unit;
	double stretch = stretch_of(context.plan, arithmetic);

	return make_constants(
		context, arithmetic.sum_type, count,
		[=] __device__(uint32_t place) -> double
		{
			if (eps.hopeless(format, place))
				return INFINITY;
			if (bound.norm == GJ_NORM_BITS)
				return -gj_bit_radius(format, eps[place], count_ones(format, words, place));

			double radius = gj_image_radius(format, eps[place], scale);

			if (products)
				return gj_probe_constant(bound, sizes[place].sums,
										 gj_stretched_radius(bound.norm, stretch, radius));

			double out = gj_gap_out_above(radius, sizes[place].length, gj_space_dims(format), unit);

			return bound.norm == GJ_NORM_L2 ? -out * out : -out;
		});
}

SureConstants
make_sure_constants(Context &context, const Arithmetic &arithmetic, const TileImages &probe,
					const TileImages &build, const float *probe_constants, Radii eps)
{
	GjProductBound bound = product_bound(context, arithmetic);
	GjFormat format = context.join.format;
	double scale = context.plan.scale;
	const ImageSize *probes = probe.sizes;
	const ImageSize *builds = build.sizes;
	auto of_probe = [=] __device__(uint32_t place)
	{
		return gj_sure_probe_constant(bound, probes[place].sums,
									  gj_inner_radius(format, eps[place]) * scale,
									  probe_constants[place]);
	};
	auto of_build = [=] __device__(uint32_t place)
	{ return gj_sure_build_constant(bound, builds[place].sums); };

	return {make_upper_constants(context, probe.sizes.size(), of_probe),
			make_upper_constants(context, build.sizes.size(), of_build)};
}

} // namespace gj
