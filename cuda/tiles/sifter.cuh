/*
 * sifter.cuh
 *		Turns the sums of mma.sync into candidates.
 *
 * Often only one lane of a warp has a sum that passes, and all would wait while it looked for that.
 * So such a lane leaves its sums in shared memory, until there is a set for every lane to look at.
 */
#pragma once

#include "cuda/tiles/operands.cuh"

namespace gj
{

/* One instruction has 8 columns, which are probe rows. Its 16 rows are build rows. */
constexpr int COLUMN_GROUPS = 8;

/* Sums [group][i] belong to column 8 group + 2t + i % 2 and row r + 8 (i / 2), in lane 4r + t. */
template <typename Sum>
using Sums = Sum[COLUMN_GROUPS][4];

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

/* One warp's. All lanes must call together. */
template <typename Sum>
class Sifter
{
  public:
	struct alignas(16) Suspect
	{
		Sums<Sum> sums;
		Two<Sum> constants;
		Candidate first; /* the pair of sums[0][0] */
	};

	struct Room
	{
		Suspect suspects[WARP];
		Candidate slots[CandidateQueue::SLOTS];
	};

	__device__ Sifter(const TileJob &job, Room &room)
		: job(job), suspects(room.suspects), queue(room.slots, job.findings)
	{
	}

	/* Keeps the sums of the lanes that may have a pair. Returns false if there is no room. */
	__device__ __forceinline__ bool try_to_keep(const Sums<Sum> &sums, Two<Sum> constants,
												uint32_t probe, uint32_t build)
	{
		bool suspect = may_pass(sums, 0, constants.x) | may_pass(sums, 1, constants.y);

		if (__builtin_expect(!__any_sync(ALL_LANES, suspect), 1))
			return true;

		uint32_t lanes = __ballot_sync(ALL_LANES, suspect);

		if (count + __popc(lanes) > WARP)
			return false;
		if (suspect)
		{
			Suspect own = {{}, constants, {probe + lane_id() % 4 * 2, build + lane_id() / 4}};

			memcpy(own.sums, sums, sizeof(sums));
			suspects[count + lanes_before(lanes)] = own;
		}
		count += __popc(lanes);
		return true;
	}

	__device__ __forceinline__ void finish()
	{
		make_room();
		queue.flush();
	}

	/* Queues the pairs of all sums that are kept. */
	__device__ __forceinline__ void make_room()
	{
		__syncwarp();

		const Suspect &own = suspects[lane_id()];
		Two<Sum> constants = own.constants;
		Candidate first = own.first;
		uint32_t passes = mask_of_passes(
			[&](int i)
			{ return own.sums[i / 4][i % 4] - (i % 4 < 2 ? constants.x : constants.y); });

		queue.push(
			lane_id() < count ? passes : 0,
			[&](uint32_t i)
			{
				Candidate pair = {first.probe + i / 4 * 8 + i % 2, first.build + i % 4 / 2 * 8};

				if (is_sure(own.sums[i / 4][i % 4], pair))
					pair.build += SURELY_IN;
				return pair;
			});
		count = 0;
		__syncwarp();
	}

  private:
	__device__ __forceinline__ bool is_sure(Sum sum, Candidate pair) const
	{
		if constexpr (std::is_same_v<Sum, float>)
			return job.sure_probe != nullptr && sum > __fadd_ru(__ldg(job.sure_probe + pair.probe),
																__ldg(job.sure_build + pair.build));
		else
			return false;
	}

	const TileJob &job;
	Suspect *const suspects;
	CandidateQueue queue;
	int count = 0;
};

} // namespace gj
