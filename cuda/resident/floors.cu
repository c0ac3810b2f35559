/*
 * floors.cu
 *		Finds floors by multiplying codes or, where there are none, by measuring every pair.
 *
 * A warp takes a squad. Blocks with the same squads and other probe rows are neighbours, so that
 * all but one of them find the squads in the cache.
 */
#include "cuda/resident/floors.cuh"

#include "cuda/pipeline/recheck.cuh"
#include "cuda/tiles/ptx.cuh"

namespace gj
{
namespace
{

constexpr int FRAGMENT_ROWS = 16;
constexpr int FRAGMENT_BYTES = 32;
constexpr int SQUAD_FRAGMENTS = SQUAD / FRAGMENT_ROWS;
constexpr int STRETCH_STEPS = CODE_STRETCH / FRAGMENT_BYTES;

struct Flooring
{
	CodedView probe;
	CodedView build;
	uint32_t squads;
	uint32_t sets; /* of probe rows that one warp takes */
	float *floors;

	__device__ uint32_t squad() const
	{
		return blockIdx.x / sets * (BLOCK / WARP) + threadIdx.x / WARP;
	}
};

__device__ __forceinline__ float
floor_of(bool is_dot, CodeSize a, CodeSize b, int sum)
{
	float product = a.scale * b.scale * float(sum);

	if (is_dot)
		return -product - a.slack * (b.length + b.slack) - b.slack * a.length;
	return sqrtf(fmaxf(a.squared + b.squared - 2 * product, 0)) - a.slack - b.slack;
}

/* sums[f][e] are of the squad's fragment f and the set's e-th eight probe rows. */
template <int Fragments>
__device__ __forceinline__ void
multiply(const Flooring &job, uint32_t first_probe, int (&sums)[SQUAD_FRAGMENTS][2 * Fragments][4])
{
	int steps = job.build.width / FRAGMENT_BYTES;
	const uint4 *rows =
		job.build.codes + size_t(job.squad()) * SQUAD_FRAGMENTS * steps * WARP + lane_id();
	const uint4 *probes = job.probe.codes + first_probe / FRAGMENT_ROWS * steps * WARP + lane_id();

	for (int first = 0; first < steps; first += STRETCH_STEPS)
	{
		uint4 a[STRETCH_STEPS][SQUAD_FRAGMENTS];

#pragma unroll
		for (int step = 0; step < STRETCH_STEPS; step++)
#pragma unroll
			for (int f = 0; f < SQUAD_FRAGMENTS; f++)
				a[step][f] = __ldcg(rows + (f * steps + first + step) * WARP);
#pragma unroll
		for (int step = 0; step < STRETCH_STEPS; step++)
#pragma unroll
			for (int p = 0; p < Fragments; p++)
			{
				uint4 b = __ldg(probes + (p * steps + first + step) * WARP);

#pragma unroll
				for (int f = 0; f < SQUAD_FRAGMENTS; f++)
				{
					mma_16x8(sums[f][2 * p], a[step][f], {b.x, b.z}, sums[f][2 * p]);
					mma_16x8(sums[f][2 * p + 1], a[step][f], {b.y, b.w}, sums[f][2 * p + 1]);
				}
			}
	}
}

/* Lane 4r + t has the sums of rows r, r + 8 and so on, with probe rows 2t and 2t + 1 of eight. */
template <int Fragments>
__global__ void
__launch_bounds__(BLOCK, 2) code_kernel(const __grid_constant__ Flooring job)
{
	uint32_t first_probe = blockIdx.x % job.sets * Fragments * FRAGMENT_ROWS;
	uint32_t first_row = job.squad() * SQUAD + lane_id() / 4;
	bool is_dot = gj_space_norm(job.build.rows.format.metric) == GJ_NORM_DOT;
	int sums[SQUAD_FRAGMENTS][2 * Fragments][4] = {};
	CodeSize sizes[SQUAD / 8];

	if (job.squad() >= job.squads)
		return;
	multiply<Fragments>(job, first_probe, sums);
#pragma unroll
	for (int i = 0; i < SQUAD / 8; i++)
		sizes[i] = job.build.sizes[first_row + 8 * i];
#pragma unroll
	for (int column = 0; column < 4 * Fragments; column++)
	{
		uint32_t probe = first_probe + column / 2 * 8 + lane_id() % 4 * 2 + column % 2;
		CodeSize size = job.probe.sizes[probe];
		float least = INFINITY;

#pragma unroll
		for (int i = 0; i < SQUAD / 8; i++)
			if (first_row + 8 * i < job.build.rows.count)
				least = fminf(least, floor_of(is_dot, size, sizes[i],
											  sums[i / 2][column / 2][i % 2 * 2 + column % 2]));
		for (int step = 4; step < WARP; step *= 2)
			least = fminf(least, __shfl_xor_sync(ALL_LANES, least, step));
		if (lane_id() < 4 && probe < job.probe.rows.count)
			job.floors[size_t(probe) * job.squads + job.squad()] = least;
	}
}

template <GjElement Element>
__global__ void
__launch_bounds__(BLOCK) distance_kernel(const __grid_constant__ Flooring job)
{
	uint32_t row = job.squad() * SQUAD + lane_id();
	RowPair pair = {row < job.build.rows.count, blockIdx.x % job.sets, row};

	if (job.squad() >= job.squads)
		return;

	double distance = pair_distance<Element>(job.probe.rows, job.build.rows, pair);
	float least = pair.wanted ? __double2float_rd(distance) : INFINITY;

	for (int step = 1; step < WARP; step *= 2)
		least = fminf(least, __shfl_xor_sync(ALL_LANES, least, step));
	if (lane_id() == 0)
		job.floors[size_t(pair.probe) * job.squads + job.squad()] = least;
}

} // namespace

void
find_floors(const Stream &stream, CodedView probe, CodedView build, float *floors)
{
	uint32_t count = probe.rows.count;
	uint32_t squads = ceil_div(build.rows.count, SQUAD);
	auto run = [&](void (*kernel)(Flooring), uint32_t at_once)
	{
		uint32_t sets = ceil_div(count, at_once);

		launch(kernel, {stream, ceil_div<unsigned>(squads, BLOCK / WARP) * sets, BLOCK},
			   Flooring{probe, build, squads, sets, floors});
	};

	if (build.width == 0)
		with_element(build.rows.format,
					 [&](auto element) { run(distance_kernel<decltype(element)::value>, 1); });
	else if (count <= FRAGMENT_ROWS)
		run(code_kernel<1>, FRAGMENT_ROWS);
	else if (count <= 2 * FRAGMENT_ROWS)
		run(code_kernel<2>, 2 * FRAGMENT_ROWS);
	else
		run(code_kernel<MOST_AT_ONCE / FRAGMENT_ROWS>, MOST_AT_ONCE);
}

} // namespace gj
