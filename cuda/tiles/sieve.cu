/*
 * sieve.cu
 *		The product filter of halves, for single pairs.
 *
 * A team of lanes reads 128 bytes of a row with one request. Floats add up more exactly than tensor
 * cores do, so the same constants serve. A warp moves the survivors of a stretch of candidates to
 * its front, so that the recheck's warps are mostly full or idle.
 */
#include "cuda/tiles/sketch.cuh"

namespace gj
{
namespace
{

constexpr int TEAM = 8;
constexpr int PIECES_IN_FLIGHT = 4;
constexpr uint32_t STRETCH = 4 * WARP;

/* The product of a team's two rows. All lanes must call. */
__device__ __forceinline__ float
team_product(const Sieve &job, Candidate places)
{
	float sum = 0;

	for (int first = lane_id() % TEAM; first < job.probe.pieces(); first += PIECES_IN_FLIGHT * TEAM)
	{
		uint4 from_probe[PIECES_IN_FLIGHT] = {};
		uint4 from_build[PIECES_IN_FLIGHT] = {};

#pragma unroll
		for (int i = 0; i < PIECES_IN_FLIGHT; i++)
			if (int piece = first + i * TEAM; piece < job.probe.pieces())
			{
				from_probe[i] = job.probe.piece(places.probe, piece);
				from_build[i] = job.build.piece(places.build, piece);
			}
#pragma unroll
		for (int i = 0; i < PIECES_IN_FLIGHT; i++)
		{
			Piece a(from_probe[i]);
			Piece b(from_build[i]);

#pragma unroll
			for (int axis = 0; axis < 8; axis++)
				sum += a.at[axis] * b.at[axis];
		}
	}
	return warp_sum(sum, TEAM);
}

/* Whether the lane's own pair passes. A team takes those of its lanes in turn. */
__device__ __forceinline__ bool
passes(const Sieve &job, Candidate own)
{
	float product = 0;

#pragma unroll 1
	for (int turn = 0; turn < TEAM; turn++)
	{
		float sum = team_product(job, {__shfl_sync(ALL_LANES, own.probe, turn, TEAM),
									   __shfl_sync(ALL_LANES, own.build, turn, TEAM)});

		product = lane_id() % TEAM == turn ? sum : product;
	}
	return product - job.build_constants[own.build] >= job.probe_constants[own.probe];
}

__global__ void
__launch_bounds__(BLOCK) sieve_kernel(const __grid_constant__ Sieve job)
{
	Candidate *candidates = job.findings.candidates;
	unsigned long long reserved = job.findings.tally->reserved;
	uint32_t count = reserved <= job.findings.capacity ? reserved : 0;

	for (uint32_t begin = (blockIdx.x * BLOCK + threadIdx.x) / WARP * STRETCH; begin < count;
		 begin += gridDim.x * (BLOCK / WARP) * STRETCH)
	{
		uint32_t end = min(begin + STRETCH, count);
		uint32_t kept = begin;

		for (uint32_t first = begin; first < end; first += WARP)
		{
			bool exists = first + lane_id() < end;
			Candidate own = exists ? candidates[first + lane_id()] : Candidate{0, 0};
			bool survives = passes(job, own) && exists;
			uint32_t survivors = __ballot_sync(ALL_LANES, survives);

			__syncwarp();
			if (survives)
				candidates[kept + lanes_before(survivors)] = own;
			kept += __popc(survivors);
		}
		for (uint32_t index = kept + lane_id(); index < end; index += WARP)
			candidates[index] = {UINT32_MAX, UINT32_MAX};
	}
}

} // namespace

void
sieve(const Context &context, const Stream &stream, Sieve job)
{
	launch(sieve_kernel, {stream, resident_blocks(context, sieve_kernel, BLOCK), BLOCK}, job);
}

} // namespace gj
