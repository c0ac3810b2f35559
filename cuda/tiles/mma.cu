/*
 * mma.cu
 *		The product filter on tensor cores, by mma.sync.
 *
 * A block of four warps takes an item. Each warp has half the probe tile as the columns of its
 * products, and half of every build tile as their rows. Images are stored as the instruction's
 * fragments, so one 16-byte load a lane brings in an operand, which does not pass through shared
 * memory. With few dimensions the probe fragments stay in registers, and the cost is in looking at
 * the sums: they start from the probe constants, which leaves a maximum and a comparison per row.
 * A sketch goes the same way, with two bytes for each half and integer sums.
 */
#include "cuda/tiles/images.cuh"
#include "cuda/tiles/ptx.cuh"
#include "cuda/tiles/sifter.cuh"

namespace gj
{
namespace
{

constexpr int WARPS = 4;
constexpr int STEP = FragmentLayout::STEP;
constexpr int WARP_ROWS = TILE_ROWS / 2;    /* of either side */
constexpr int FRAGMENTS = WARP_ROWS / STEP; /* of either side, for one step of axes */

static_assert(WARP_ROWS == 8 * COLUMN_GROUPS, "a warp's probe rows are the columns of its Sums");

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

__device__ __forceinline__ uint32_t
next_build_place(Item &item)
{
	return (item.first_build_tile + pop_bit(item.build_tiles)) * TILE_ROWS +
		   threadIdx.x / WARP / 2 * WARP_ROWS;
}

/* Where this lane's part of a warp's build rows lies. */
template <typename Sum>
struct BuildRows
{
	__device__ BuildRows(const TileJob &job, uint32_t place, int steps)
		: place(place), values(fragments_at(job.build_values, place, steps)),
		  constants(static_cast<const Sum *>(job.build_constants) + place + lane_id() / 4)
	{
	}

	/* Of this lane's two rows of a fragment. */
	__device__ __forceinline__ Two<Sum> load_constants(int fragment) const
	{
		return {load_ahead(constants + fragment * STEP),
				load_ahead(constants + fragment * STEP + 8)};
	}

	uint32_t place;
	const uint4 *values;
	const Sum *constants;
};

/* All axes of 16 build rows. */
template <typename Sum, int Steps>
struct Fragment
{
	uint4 values[Steps];
	Two<Sum> constants;

	__device__ __forceinline__ void load(const BuildRows<Sum> &rows, int fragment)
	{
#pragma unroll
		for (int step = 0; step < Steps; step++)
			values[step] = load_ahead(rows.values + (fragment * Steps + step) * WARP);
		constants = rows.load_constants(fragment);
	}

	__device__ __forceinline__ void multiply_into(Sums<Sum> &sums, const Columns (&columns)[Steps],
												  const Sums<Sum> &start) const
	{
		multiply(sums, values[0], columns[0], start);
#pragma unroll
		for (int step = 1; step < Steps; step++)
			multiply(sums, values[step], columns[step], sums);
	}
};

template <typename Sum, int Steps>
__device__ __forceinline__ void
filter_narrow(const TileJob &job, Sifter<Sum> &sifter, Item item, uint32_t probe)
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

	/* The narrowest kernel runs twice the blocks, which leaves it half the registers. */
	constexpr int AHEAD = Steps == 1 ? FRAGMENTS / 2 : FRAGMENTS;
	BuildRows<Sum> next(job, next_build_place(item), Steps);
	Fragment<Sum, Steps> fragments[AHEAD];

#pragma unroll
	for (int f = 0; f < AHEAD; f++)
		fragments[f].load(next, f);

	/* Once a fragment is used, its registers get a later one. The last tile loads some twice. */
	for (bool more = true; more;)
	{
		BuildRows<Sum> build = next;
		uint32_t left = 0; /* the fragments whose sums found no room */

		more = item.build_tiles != 0;
		if (more)
			next = {job, next_build_place(item), Steps};
#pragma unroll
		for (int f = 0; f < FRAGMENTS; f++)
		{
			Fragment<Sum, Steps> &fragment = fragments[f % AHEAD];
			Two<Sum> constants = fragment.constants;
			Sums<Sum> sums;

			fragment.multiply_into(sums, columns, start);
			fragment.load(f + AHEAD < FRAGMENTS ? build : next, (f + AHEAD) % FRAGMENTS);
			hold_loads();
			if (!sifter.try_to_keep(sums, constants, probe, build.place + f * STEP))
				left |= 1 << f;
		}

		/* Making room takes the registers of the sums, so those are computed again. */
		for (bool full = true; left != 0;)
		{
			int f = __ffs(left) - 1;
			Fragment<Sum, Steps> again;
			Sums<Sum> sums;

			again.load(build, f);
			if (full)
				sifter.make_room();
			again.multiply_into(sums, columns, start);
			full = !sifter.try_to_keep(sums, again.constants, probe, build.place + f * STEP);
			left -= full ? 0 : 1 << f;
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
filter_wide(const TileJob &job, Sifter<Sum> &sifter, Item item, uint32_t probe)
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
			while (!sifter.try_to_keep(sums[f], BuildRows<Sum>(job, build, steps).load_constants(f),
									   probe, build + f * STEP))
				sifter.make_room();
	}
}

/* Steps is the width of an image in fragments, or 0 for any even number of them. */
template <typename Sum, int Steps>
__global__ void
__launch_bounds__(WARPS *WARP, Steps == 1 ? 4 : 2) mma_kernel(const __grid_constant__ TileJob job)
{
	__shared__ typename Sifter<Sum>::Room rooms[WARPS];
	Sifter<Sum> sifter(job, rooms[threadIdx.x / WARP]);
	long long deadline = clock64() + SLICE_CYCLES;

	for (Item item; (item = block_take_item(job, deadline)).build_tiles != 0;)
	{
		uint32_t probe = item.probe_tile * TILE_ROWS + threadIdx.x / WARP % 2 * WARP_ROWS;

		if constexpr (Steps == 0)
			filter_wide<Sum>(job, sifter, item, probe);
		else
			filter_narrow<Sum, Steps>(job, sifter, item, probe);
	}
	sifter.finish();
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
			0,
			false,
			type == SumType::FLOAT};
}

} // namespace gj
