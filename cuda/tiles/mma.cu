/*
 * mma.cu
 *		The product filter on tensor cores, by mma.sync.
 *
 * A block of four warps takes an item. Each warp has half the probe tile as the columns of its
 * products, and half of every build tile as their rows. Images are stored as the instruction's
 * fragments, so one 16-byte load a lane brings in an operand and nothing passes through shared
 * memory. With few dimensions the probe fragments stay in registers, and the cost is in looking at
 * the sums: they start from the probe constants, which leaves a maximum and a comparison per row.
 * A sketch goes the same way, with two bytes for each half and integer sums.
 */
#include "cuda/tiles/images.cuh"
#include "cuda/tiles/operands.cuh"
#include "cuda/tiles/ptx.cuh"

namespace gj
{
namespace
{

constexpr int WARPS = 4;
constexpr int STEP = FragmentLayout::STEP;
constexpr int WARP_ROWS = TILE_ROWS / 2;     /* of either side */
constexpr int FRAGMENTS = WARP_ROWS / STEP;  /* of either side, for one step of axes */
constexpr int COLUMN_GROUPS = WARP_ROWS / 8; /* one instruction has 8 columns */

/* Sums [group][i] belong to column 8 group + 2t + i % 2 and row r + 8 (i / 2), in lane 4r + t. */
template <typename Sum>
using Sums = Sum[COLUMN_GROUPS][4];

/* This lane's part of the fragment that begins at a row. Later axes follow every WARP. */
__device__ __forceinline__ const uint4 *
fragments_at(const void *values, uint32_t place, int steps)
{
	return static_cast<const uint4 *>(values) + size_t(place / STEP) * steps * WARP + lane_id();
}

/* A fragment of 16 rows serves as two groups of 8 columns. */
using Columns = uint2[COLUMN_GROUPS];

__device__ __forceinline__ void
load_columns(const uint4 *fragments, int steps, Columns &columns)
{
#pragma unroll
	for (int f = 0; f < FRAGMENTS; f++)
	{
		uint4 fragment = __ldg(fragments + f * steps * WARP);

		columns[2 * f] = {fragment.x, fragment.z};
		columns[2 * f + 1] = {fragment.y, fragment.w};
	}
}

/* sums = rows x columns + start */
template <typename Sum>
__device__ __forceinline__ void
multiply(Sums<Sum> &sums, uint4 rows, const Columns &columns, const Sums<Sum> &start)
{
#pragma unroll
	for (int group = 0; group < COLUMN_GROUPS; group++)
		mma_16x8(sums[group], rows, columns[group], start[group]);
}

template <typename Sum>
__device__ __forceinline__ void
load_start(const TileJob &job, uint32_t probe, Sums<Sum> &start)
{
	auto constants = static_cast<const Two<Sum> *>(job.probe_constants) + probe / 2;

#pragma unroll
	for (int group = 0; group < COLUMN_GROUPS; group++)
	{
		Two<Sum> pair = __ldg(constants + group * 4 + lane_id() % 4);

		start[group][0] = start[group][2] = -pair.x;
		start[group][1] = start[group][3] = -pair.y;
	}
}

/*
 * Gives a value a register of its own. The instruction wants its operands side by side, and the
 * compiler would otherwise rather copy them there before every use than keep the copies.
 */
template <typename T>
__device__ __forceinline__ void
settle(T &value, int copy)
{
	value = __shfl_sync(ALL_LANES, value, lane_id() + copy * WARP);
}

/* The constants of this lane's two rows of a fragment. */
template <typename Sum>
__device__ __forceinline__ Two<Sum>
load_row_constants(const TileJob &job, uint32_t build, int fragment)
{
	const Sum *constants =
		static_cast<const Sum *>(job.build_constants) + build + lane_id() / 4 + fragment * STEP;

	return {__ldg(constants), __ldg(constants + 8)};
}

/*
 * Whether a row may pass. Hopper takes the largest of three integers in one instruction, and floats
 * compare with a positive constant as their bits do. Under L2 nearly every constant is positive,
 * and any other is reached by the 0 that the maximum starts from.
 */
__device__ __forceinline__ bool
may_pass(const Sums<float> &sums, int row, float constant)
{
	int largest = 0;

#pragma unroll
	for (int group = 0; group < COLUMN_GROUPS; group++)
		largest = __vimax3_s32(largest, __float_as_int(sums[group][2 * row]),
							   __float_as_int(sums[group][2 * row + 1]));
	return largest >= __float_as_int(constant);
}

__device__ __forceinline__ bool
may_pass(const Sums<int> &sums, int row, int constant)
{
	int largest = INT32_MIN;

#pragma unroll
	for (int group = 0; group < COLUMN_GROUPS; group++)
		largest = __vimax3_s32(largest, sums[group][2 * row], sums[group][2 * row + 1]);
	return largest >= constant;
}

template <typename Sum>
__device__ __forceinline__ void
sift(CandidateQueue &queue, const Sums<Sum> &sums, Two<Sum> constants, uint32_t probe,
	 uint32_t build)
{
	if (!__any_sync(ALL_LANES, may_pass(sums, 0, constants.x) | may_pass(sums, 1, constants.y)))
		return;
	queue.push(
		mask_of_passes([&](int i)
					   { return sums[i / 4][i % 4] - (i % 4 < 2 ? constants.x : constants.y); }),
		[&](uint32_t i)
		{
			return Candidate{probe + i / 4 * 8 + lane_id() % 4 * 2 + i % 2,
							 build + i % 4 / 2 * 8 + lane_id() / 4};
		});
}

__device__ __forceinline__ uint32_t
next_build_place(Item &item)
{
	return (item.first_build_tile + pop_bit(item.build_tiles)) * TILE_ROWS +
		   threadIdx.x / WARP / 2 * WARP_ROWS;
}

/* All axes of 16 build rows. */
template <typename Sum, int Steps>
struct Rows
{
	uint4 values[Steps];
	Two<Sum> constants;

	__device__ __forceinline__ void load(const TileJob &job, uint32_t build, int fragment)
	{
#pragma unroll
		for (int step = 0; step < Steps; step++)
			values[step] = __ldg(fragments_at(job.build_values, build, Steps) +
								 (fragment * Steps + step) * WARP);
		constants = load_row_constants<Sum>(job, build, fragment);
	}
};

template <typename Sum, int Steps>
__device__ __forceinline__ void
filter_narrow(const TileJob &job, CandidateQueue &queue, Item item, uint32_t probe)
{
	Columns columns[Steps];
	Sums<Sum> start;

	load_start(job, probe, start);
#pragma unroll
	for (int i = 0; i < 4 * COLUMN_GROUPS; i++)
		settle(start[i / 4][i % 4], i % 4);
#pragma unroll
	for (int step = 0; step < Steps; step++)
	{
		load_columns(fragments_at(job.probe_values, probe, Steps) + step * WARP, Steps,
					 columns[step]);
#pragma unroll
		for (uint2 &pair : columns[step])
		{
			settle(pair.x, 0);
			settle(pair.y, 0);
		}
	}

	uint32_t next = next_build_place(item);
	Rows<Sum, Steps> rows[FRAGMENTS];

#pragma unroll
	for (int f = 0; f < FRAGMENTS; f++)
		rows[f].load(job, next, f);

	/* Once a fragment is used, its registers get the next tile's. The last tile loads twice. */
	for (bool more = true; more;)
	{
		uint32_t build = next;

		more = item.build_tiles != 0;
		if (more)
			next = next_build_place(item);
#pragma unroll
		for (int f = 0; f < FRAGMENTS; f++)
		{
			Two<Sum> constants = rows[f].constants;
			Sums<Sum> sums;

			multiply(sums, rows[f].values[0], columns[0], start);
#pragma unroll
			for (int step = 1; step < Steps; step++)
				multiply(sums, rows[f].values[step], columns[step], sums);
			rows[f].load(job, next, f);
			sift(queue, sums, constants, probe, build + f * STEP);
		}
	}
}

struct Step
{
	uint4 rows[FRAGMENTS];
	Columns columns;

	__device__ Step(const TileJob &job, uint32_t probe, uint32_t build, int step)
	{
		int steps = job.width / STEP;

#pragma unroll
		for (int f = 0; f < FRAGMENTS; f++)
			rows[f] =
				__ldg(fragments_at(job.build_values, build, steps) + (f * steps + step) * WARP);
		load_columns(fragments_at(job.probe_values, probe, steps) + step * WARP, steps, columns);
	}
};

/* Both sides stream, each step's operands being loaded while the step before is multiplied. */
template <typename Sum>
__device__ __forceinline__ void
filter_wide(const TileJob &job, CandidateQueue &queue, Item item, uint32_t probe)
{
	int steps = job.width / STEP;

	while (item.build_tiles != 0)
	{
		uint32_t build = next_build_place(item);
		Step even(job, probe, build, 0);
		Sums<Sum> sums[FRAGMENTS];

#pragma unroll
		for (int f = 0; f < FRAGMENTS; f++)
			load_start(job, probe, sums[f]);
		for (int step = 0; step < steps; step += 2)
		{
			Step odd(job, probe, build, step + 1);

#pragma unroll
			for (int f = 0; f < FRAGMENTS; f++)
				multiply(sums[f], even.rows[f], even.columns, sums[f]);
			even = Step(job, probe, build, min(step + 2, steps - 1));
#pragma unroll
			for (int f = 0; f < FRAGMENTS; f++)
				multiply(sums[f], odd.rows[f], odd.columns, sums[f]);
		}
#pragma unroll
		for (int f = 0; f < FRAGMENTS; f++)
			sift(queue, sums[f], load_row_constants<Sum>(job, build, f), probe, build + f * STEP);
	}
}

/* Steps is the width of an image in fragments, or 0 for any even number of them. */
template <typename Sum, int Steps>
__global__ void
__launch_bounds__(WARPS *WARP, Steps == 1 ? 4 : 2) mma_kernel(const __grid_constant__ TileJob job)
{
	__shared__ Candidate slots[WARPS][CandidateQueue::SLOTS];
	CandidateQueue queue(slots[threadIdx.x / WARP], job.findings);
	long long deadline = clock64() + SLICE_CYCLES;

	for (Item item; (item = block_take_item(job, deadline)).build_tiles != 0;)
	{
		uint32_t probe = item.probe_tile * TILE_ROWS + threadIdx.x / WARP % 2 * WARP_ROWS;

		if constexpr (Steps == 0)
			filter_wide<Sum>(job, queue, item, probe);
		else
			filter_narrow<Sum, Steps>(job, queue, item, probe);
	}
	queue.flush();
}

template <typename Sum>
auto
kernel_of(int steps)
{
	void (*const resident[])(TileJob) = {mma_kernel<Sum, 1>, mma_kernel<Sum, 2>, mma_kernel<Sum, 3>,
										 mma_kernel<Sum, 4>};

	return steps <= 4 ? resident[steps - 1] : mma_kernel<Sum, 0>;
}

} // namespace

TileKernel
mma_kernel_for(Context &context, int halves, SumType type)
{
	int steps = ceil_div(halves, STEP);
	auto kernel = type == SumType::SKETCH ? kernel_of<int>(steps) : kernel_of<float>(steps);
	int width = STEP * (steps <= 4 ? steps : round_up(steps, 2));

	return {{"float16 products (mma)", true, type, GJ_TENSOR_UNIT},
			make_images<__half, FragmentLayout>,
			width,
			kernel,
			resident_blocks(context, kernel, WARPS * WARP),
			WARPS * WARP,
			0};
}

} // namespace gj
