/*
 * sketch.cu
 *		Makes sketches from images of halves: of all their axes, or of a projection.
 */
#include "cuda/tiles/sketch.cuh"

namespace gj
{
namespace
{

constexpr int WORD_AXES = 4;
constexpr int WARP_ROWS = 8; /* that a warp projects together, to use each weight so many times */

static_assert(GJ_MAX_DIMS * GJ_SKETCH_LIMIT * GJ_SKETCH_LIMIT < GJ_SKETCH_SUM_LIMIT,
			  "a sum of products is within its limit");

struct Sketching
{
	Operands halves;
	Operands bytes;
	const ImageSize *image_sizes;
	ImageSize *sizes;
	uint32_t count;
	int dims;
	float scale;
	bool clamping_moves;     /* under DOT */
	GjProjection projection; /* its matrix is on the device, with zeros up to the halves' width */
};

/* Rounds a lane's part of one row. */
struct Rounder
{
	int squared = 0;
	float moved = 0;

	__device__ uint32_t word_of(const Sketching &job, float4 values)
	{
		const float each[WORD_AXES] = {values.x, values.y, values.z, values.w};
		uint32_t word = 0;

#pragma unroll
		for (int i = 0; i < WORD_AXES; i++)
		{
			float scaled = __fmul_rn(each[i], job.scale);
			float clamped = fminf(fmaxf(scaled, -GJ_SKETCH_LIMIT), GJ_SKETCH_LIMIT);
			int byte = __float2int_rn(clamped);
			float gap = (job.clamping_moves ? scaled : clamped) - float(byte);

			squared += byte * byte;
			moved += gap * gap;
			word |= uint32_t(byte & 0xff) << 8 * i;
		}
		return word;
	}

	/* That of the whole row. All lanes must call. */
	__device__ Rounder total() const
	{
		return {warp_sum(squared), warp_sum(moved)};
	}
};

/* A warp takes a row. */
__global__ void
__launch_bounds__(BLOCK) sketch_kernel(const __grid_constant__ Sketching job)
{
	uint32_t place = blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP;
	Rounder rounder;

	if (place >= job.count)
		return;
	for (int word = lane_id(); word * WORD_AXES < job.dims; word += WARP)
	{
		float2 low = floats_of(job.halves.word(place, 2 * word));
		float2 high = floats_of(job.halves.word(place, 2 * word + 1));

		job.bytes.word(place, word) = rounder.word_of(job, {low.x, low.y, high.x, high.y});
	}
	rounder = rounder.total();
	if (lane_id() == 0)
		job.sizes[place] = {
			gj_sketch_sums(job.scale, job.image_sizes[place].sums, rounder.squared, rounder.moved)};
}

/* Adds one word's worth of axes of the projections of a warp's rows. */
__device__ __forceinline__ void
project(const Sketching &job, uint32_t first, int word, float4 (&sums)[WARP_ROWS])
{
	int stride = job.projection.axes / WORD_AXES;
	const float4 *weights = reinterpret_cast<const float4 *>(job.projection.matrix) + word;

	for (int piece = 0; piece < job.halves.pieces(); piece++, weights += 8 * stride)
	{
		float4 weight[8];

#pragma unroll
		for (int i = 0; i < 8; i++)
			weight[i] = __ldg(weights + i * stride);
#pragma unroll
		for (int row = 0; row < WARP_ROWS; row++)
		{
			Piece values(job.halves.piece(first + row, piece));

#pragma unroll
			for (int i = 0; i < 8; i++)
			{
				sums[row].x += values.at[i] * weight[i].x;
				sums[row].y += values.at[i] * weight[i].y;
				sums[row].z += values.at[i] * weight[i].z;
				sums[row].w += values.at[i] * weight[i].w;
			}
		}
	}
}

/* A lane makes the same words of each of its warp's rows. Any past the last pad a tile. */
__global__ void
__launch_bounds__(BLOCK) projection_kernel(const __grid_constant__ Sketching job)
{
	uint32_t first = (blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP) * WARP_ROWS;
	int words = job.projection.axes / WORD_AXES;
	double own_squared = 0; /* these two are of the row with the lane's number */
	Rounder own;

	if (first >= job.count)
		return;
	for (int word = lane_id(); word - lane_id() < words; word += WARP)
	{
		float4 sums[WARP_ROWS] = {};

		if (word < words)
			project(job, first, word, sums);
#pragma unroll
		for (int row = 0; row < WARP_ROWS; row++)
		{
			double x = sums[row].x, y = sums[row].y, z = sums[row].z, w = sums[row].w;
			double squared = warp_sum(x * x + y * y + z * z + w * w);
			Rounder rounder;

			if (word < words)
				job.bytes.word(first + row, word) = rounder.word_of(job, sums[row]);
			rounder = rounder.total();
			if (lane_id() == row)
			{
				own_squared += squared;
				own = {own.squared + rounder.squared, own.moved + rounder.moved};
			}
		}
	}
	if (uint32_t place = first + lane_id(); lane_id() < WARP_ROWS && place < job.count)
		job.sizes[place] = {gj_sketch_sums(
			job.scale, gj_projected_sums(&job.projection, job.image_sizes[place].sums, own_squared),
			own.squared, own.moved)};
}

} // namespace

TileImages
make_sketches(Context &context, const TileKernel &kernel, const TileKernel &of_halves,
			  const TileImages &halves)
{
	const GjProjection *projection = context.plan.projection;
	uint32_t count = halves.sizes.size();
	TileImages sketches = {Array<char>::zeros(context, round_up<size_t>(count, TILE_ROWS) *
														   kernel.width * sizeof(__half)),
						   Array<ImageSize>(context, count)};
	Sketching job = {{of_halves, halves},
					 {kernel, sketches},
					 halves.sizes,
					 sketches.sizes,
					 count,
					 gj_space_dims(context.join.format),
					 float(context.plan.sketch.scale),
					 gj_space_norm(context.join.format.metric) == GJ_NORM_DOT};

	if (projection == nullptr)
	{
		launch(sketch_kernel, {context.stream, ceil_div<unsigned>(count, BLOCK / WARP), BLOCK},
			   job);
		return sketches;
	}

	auto matrix = Array<float>::zeros(context, size_t(of_halves.width) * projection->axes);

	GJ_CUDA(cudaMemcpyAsync(matrix, projection->matrix,
							sizeof(float) * projection->dims * projection->axes,
							cudaMemcpyHostToDevice, context.stream));
	job.projection = *projection;
	job.projection.matrix = matrix;
	launch(projection_kernel,
		   {context.stream, ceil_div<unsigned>(count, BLOCK / WARP * WARP_ROWS), BLOCK}, job);
	return sketches;
}

} // namespace gj
