/*
 * cores.cu
 *		The tile filter on the ordinary cores: for norms that are no dot product, and for data that
 *		halves are too coarse for.
 *
 * A block takes an Item (one probe tile and some build tiles), and each thread an 8 x 8 part of
 * every pair of tiles. A tile is stored axis by axis, so the block's loads are contiguous and the
 * L1 cache does the sharing.
 */
#include "cuda/tiles/images.cuh"

namespace gj
{
namespace
{

/* A thread's rows are two runs of QUAD, half a tile apart. */
constexpr int QUAD = 4;
constexpr int SIDE = 2 * QUAD;
constexpr int THREADS_ACROSS = TILE_ROWS / SIDE;

__device__ __forceinline__ uint32_t
row_in_tile(int thread, int i)
{
	return i / QUAD * (TILE_ROWS / 2) + thread * QUAD + i % QUAD;
}

/* A thread's eight of the values that a tile has for each row. */
template <typename Value>
struct Eight
{
	struct alignas(16) Quad
	{
		Value at[QUAD];
	};

	__device__ Eight(const Value *tile, int thread)
		: quads{*reinterpret_cast<const Quad *>(tile + row_in_tile(thread, 0)),
				*reinterpret_cast<const Quad *>(tile + row_in_tile(thread, QUAD))}
	{
	}

	__device__ Value operator[](int i) const { return quads[i / QUAD].at[i % QUAD]; }

	Quad quads[2];
};

/* Sums of gaps are kept negative, so that every norm passes a pair whose sum is high enough. */
template <GjNorm Norm, typename Sum, typename Value>
__device__ __forceinline__ Sum
accumulate(Sum sum, Value a, Value b)
{
	if constexpr (Norm == GJ_NORM_BITS)
		return sum - __popc(a ^ b);
	else if constexpr (Norm == GJ_NORM_DOT)
		return fma(a, b, sum);
	else if constexpr (Norm == GJ_NORM_L2)
		return fma(a - b, -(a - b), sum);
	else if constexpr (Norm == GJ_NORM_L1)
		return sum - fabs(a - b);
	else
		return fmin(sum, -fabs(a - b));
}

template <GjNorm Norm, typename Value, typename Sum>
__device__ __forceinline__ void
filter_tiles(const TileJob &job, CandidateQueue &queue, uint32_t probe, uint32_t build)
{
	int down = threadIdx.x / THREADS_ACROSS;
	int across = threadIdx.x % THREADS_ACROSS;
	const Value *probe_values =
		static_cast<const Value *>(job.probe_values) + size_t(probe) * job.width;
	const Value *build_values =
		static_cast<const Value *>(job.build_values) + size_t(build) * job.width;
	Sum sums[SIDE * SIDE] = {};

	if constexpr (Norm == GJ_NORM_DOT)
	{
		Eight<Sum> starts(static_cast<const Sum *>(job.build_constants) + build, across);

#pragma unroll
		for (int i = 0; i < SIDE * SIDE; i++)
			sums[i] = -starts[i % SIDE];
	}
#pragma unroll 2
	for (int axis = 0; axis < job.width; axis++)
	{
		Eight<Value> a(probe_values + axis * TILE_ROWS, down);
		Eight<Value> b(build_values + axis * TILE_ROWS, across);

#pragma unroll
		for (int i = 0; i < SIDE * SIDE; i++)
			sums[i] = accumulate<Norm>(sums[i], a[i / SIDE], b[i % SIDE]);
	}

	Eight<Sum> constants(static_cast<const Sum *>(job.probe_constants) + probe, down);

#pragma unroll
	for (int first = 0; first < SIDE * SIDE; first += WARP)
	{
		uint32_t mask = 0;

#pragma unroll
		for (int i = 0; i < WARP; i++)
			mask |= uint32_t(sums[first + i] >= constants[(first + i) / SIDE]) << i;
		queue.push(mask,
				   [&](uint32_t i)
				   {
					   return Candidate{probe + row_in_tile(down, (first + i) / SIDE),
										build + row_in_tile(across, i % SIDE)};
				   });
	}
}

template <GjNorm Norm, typename Value, typename Sum = Value>
__global__ void
__launch_bounds__(BLOCK, sizeof(Sum) == sizeof(float) ? 2 : 1)
	cores_kernel(const __grid_constant__ TileJob job)
{
	__shared__ Candidate slots[BLOCK / WARP][CandidateQueue::SLOTS];
	CandidateQueue queue(slots[threadIdx.x / WARP], job.findings);
	long long deadline = clock64() + SLICE_CYCLES;

	for (Item item; (item = block_take_item(job, deadline)).build_tiles != 0;)
		while (item.build_tiles != 0)
			filter_tiles<Norm, Value, Sum>(job, queue, item.probe_tile * TILE_ROWS,
										   (item.first_build_tile + pop_bit(item.build_tiles)) *
											   TILE_ROWS);
	queue.flush();
}

/* Bits are their own images, in words of 32, and the filter counts those that differ. */
TileImages
make_bit_images(Context &context, const Side &side, int width)
{
	SideView rows = side.view();
	TileImages images = {Array<char>::zeros(context, round_up<size_t>(rows.count, TILE_ROWS) *
														 width * sizeof(uint32_t)),
						 {}};
	uint32_t *words = reinterpret_cast<uint32_t *>(images.values.data());

	for_each(context.stream, rows.count,
			 [=] __device__(uint32_t place)
			 {
				 for (int word = 0; word < width; word++)
					 words[AxisLayout::index(place, word, width)] =
						 static_cast<const uint32_t *>(rows.position(rows.row_at[place]))[word];
			 });
	return images;
}

template <typename Value>
TileKernel
numbers_kernel(GjFormat format, Arithmetic arithmetic)
{
	GjNorm norm = gj_space_norm(format.metric);
	auto kernel = norm == GJ_NORM_L2     ? cores_kernel<GJ_NORM_L2, Value>
				  : norm == GJ_NORM_L1   ? cores_kernel<GJ_NORM_L1, Value>
				  : norm == GJ_NORM_LINF ? cores_kernel<GJ_NORM_LINF, Value>
										 : cores_kernel<GJ_NORM_DOT, Value>;

	return {arithmetic, make_images<Value, AxisLayout>, gj_space_dims(format), kernel, 0, BLOCK, 0};
}

TileKernel
choose_kernel(GjFormat format, GjFilter filter)
{
	bool products = gj_space_norm(format.metric) == GJ_NORM_DOT;

	if (format.element == GJ_ELEMENT_BIT)
		return {{"bit counts", false, SumType::INTEGER, 0},
				make_bit_images,
				int(gj_position_bytes(format.element, format.dims) / sizeof(uint32_t)),
				cores_kernel<GJ_NORM_BITS, uint32_t, int>,
				0,
				BLOCK,
				0};
	if (filter == GJ_FILTER_DOUBLE)
		return numbers_kernel<double>(format,
									  {products ? "float64 products" : "float64 differences",
									   products, SumType::DOUBLE, GJ_DOUBLE_UNIT});
	return numbers_kernel<float>(format, {products ? "float32 products" : "float32 differences",
										  products, SumType::FLOAT, GJ_FLOAT_UNIT});
}

} // namespace

TileKernel
cores_kernel_for(Context &context)
{
	TileKernel kernel = choose_kernel(context.join.format, context.plan.filter);

	kernel.blocks = resident_blocks(context, kernel.function, BLOCK);
	return kernel;
}

} // namespace gj
