/*
 * wgmma.cu
 *		The product filter on Hopper's tensor cores, for many dimensions.
 *
 * A block multiplies a probe tile by two build tiles at a time. One thread takes items and feeds a
 * ring of stages in shared memory by bulk copies, 64 axes to a stage. Images are stored exactly as
 * the instruction reads them, swizzle included, so a stage is three plain copies. Two warpgroups
 * each multiply half the probe tile. Their sums start from the build constants, and never leave
 * the registers. A sketch goes the same way, with two bytes for each half and integer sums.
 */
#include "cuda/tiles/images.cuh"
#include "cuda/tiles/operands.cuh"
#include "cuda/tiles/ptx.cuh"

namespace gj
{
namespace
{

constexpr int STAGES = 4;
constexpr int STAGE_AXES = PanelLayout::AXES;
constexpr int PANEL_VALUES = PanelLayout::VALUES;
constexpr int GROUP_THREADS = 4 * WARP;
constexpr int CONSUMER_WARPS = 8;
constexpr int THREADS = GROUP_THREADS + CONSUMER_WARPS * WARP;

/* With an odd number of build tiles, the last is multiplied twice and looked at once. */
struct Product
{
	uint32_t probe_tile;
	uint32_t build_tiles[2];
	uint32_t distinct_tiles; /* 0 ends the slice */
};

struct Shared
{
	struct
	{
		__half probe[PANEL_VALUES];
		__half build[2][PANEL_VALUES];
	} stages[STAGES];

	/* These two come with the first stage of a product. */
	uint32_t starts[STAGES][2][TILE_ROWS];
	Product products[STAGES];

	Candidate slots[CONSUMER_WARPS][CandidateQueue::SLOTS];
	Barrier full[STAGES];
	Barrier empty[STAGES];
};

#if GJ_HAS_WGMMA

/* A cursor in the ring of stages, which producer and consumers go round at their own pace. */
class Ring
{
  public:
	__device__ explicit Ring(Shared &shared) : shared(shared) {}

	__device__ int stage() const { return turn % STAGES; }
	__device__ Barrier &full() const { return shared.full[stage()]; }
	__device__ void wait_until_full() const { full().wait(turn / STAGES % 2); }
	__device__ void wait_until_empty() const
	{
		shared.empty[stage()].wait((turn / STAGES + 1) % 2);
	}
	__device__ void advance() { turn++; }

	__device__ void release_previous() const
	{
		if (lane_id() == 0)
			shared.empty[(turn - 1) % STAGES].arrive();
	}

  private:
	Shared &shared;
	uint32_t turn = 0;
};

__device__ __forceinline__ void
feed(const TileJob &job, Shared &shared, Ring &ring, Product product)
{
	const __half *probe = static_cast<const __half *>(job.probe_values);
	const __half *build = static_cast<const __half *>(job.build_values);
	const uint32_t *starts = static_cast<const uint32_t *>(job.build_constants);
	size_t panels = job.width / STAGE_AXES;

	for (size_t panel = 0; panel < panels; panel++, ring.advance())
	{
		auto &stage = shared.stages[ring.stage()];

		ring.wait_until_empty();
		if (panel == 0)
			shared.products[ring.stage()] = product;
		ring.full().arrive_expecting(sizeof(stage) + (panel == 0 ? sizeof(shared.starts[0]) : 0));
		bulk_copy(stage.probe, probe + (product.probe_tile * panels + panel) * PANEL_VALUES,
				  sizeof(stage.probe), ring.full());
#pragma unroll
		for (int half = 0; half < 2; half++)
		{
			size_t tile = product.build_tiles[half];

			bulk_copy(stage.build[half], build + (tile * panels + panel) * PANEL_VALUES,
					  sizeof(stage.build[half]), ring.full());
			if (panel == 0)
				bulk_copy(shared.starts[ring.stage()][half], starts + tile * TILE_ROWS,
						  sizeof(shared.starts[0][0]), ring.full());
		}
	}
}

__device__ __forceinline__ void
produce(const TileJob &job, Shared &shared)
{
	long long deadline = clock64() + SLICE_CYCLES;
	Ring ring(shared);

	for (Item item; (item = take_item(job, deadline)).build_tiles != 0;)
		while (item.build_tiles != 0)
		{
			uint32_t first = item.first_build_tile + pop_bit(item.build_tiles);
			uint32_t second =
				item.build_tiles != 0 ? item.first_build_tile + pop_bit(item.build_tiles) : first;

			feed(job, shared, ring, {item.probe_tile, {first, second}, second != first ? 2u : 1u});
		}
	ring.wait_until_empty();
	shared.products[ring.stage()].distinct_tiles = 0;
	ring.full().arrive();
}

/* In lane 4r + t, sums[4 group + i] has column 8 group + 2t + i % 2 and row r + 8 (i / 2). */
template <typename Sum>
using Sums = Sum[128];

/* Multiplies all the stages of one product. The caller has waited for the first to be full. */
template <typename Sum>
__device__ __forceinline__ void
multiply(const TileJob &job, Shared &shared, Ring &ring, int warpgroup, Sums<Sum> &sums)
{
	auto starts = reinterpret_cast<const Two<Sum> *>(shared.starts[ring.stage()]);

#pragma unroll
	for (int group = 0; group < 32; group++)
	{
		Two<Sum> pair = starts[group * 4 + lane_id() % 4];

		sums[4 * group] = sums[4 * group + 2] = -pair.x;
		sums[4 * group + 1] = sums[4 * group + 3] = -pair.y;
	}
	pin_sums(sums);
	for (int axis = 0; axis < job.width; axis += STAGE_AXES, ring.advance())
	{
		auto &stage = shared.stages[ring.stage()];

		if (axis > 0)
			ring.wait_until_full();
		wgmma_begin();
#pragma unroll
		for (int step = 0; step < STAGE_AXES; step += 16)
			wgmma_64x256(sums, swizzled_matrix(stage.probe + warpgroup * PANEL_VALUES / 2 + step),
						 swizzled_matrix(stage.build[0] + step));
		wgmma_commit();
		wgmma_wait<1>();
		if (axis > 0)
			ring.release_previous();
	}
	wgmma_wait<0>();
	pin_sums(sums);
	ring.release_previous();
}

__device__ __forceinline__ float
largest(float a, float b, float c)
{
	return fmaxf(a, fmaxf(b, c));
}

__device__ __forceinline__ int
largest(int a, int b, int c)
{
	return __vimax3_s32(a, b, c);
}

/* Looks at the 64 columns from build on, whose sums begin at First. */
template <int First, typename Sum>
__device__ __forceinline__ void
sift(CandidateQueue &queue, const Sums<Sum> &sums, Two<Sum> constants, uint32_t probe,
	 uint32_t build)
{
	Sum upper = max(sums[First], sums[First + 1]);
	Sum lower = max(sums[First + 2], sums[First + 3]);

#pragma unroll
	for (int i = First + 4; i < First + 32; i += 4)
	{
		upper = largest(upper, sums[i], sums[i + 1]);
		lower = largest(lower, sums[i + 2], sums[i + 3]);
	}
	if (!__any_sync(ALL_LANES, upper >= constants.x || lower >= constants.y))
		return;
	queue.push(
		mask_of_passes([&](int i)
					   { return sums[First + i] - (i % 4 < 2 ? constants.x : constants.y); }),
		[&](uint32_t i) {
			return Candidate{probe + i % 4 / 2 * 8, build + i / 4 * 8 + lane_id() % 4 * 2 + i % 2};
		});
}

template <typename Sum>
__device__ __forceinline__ void
consume(const TileJob &job, Shared &shared)
{
	int warp = __shfl_sync(ALL_LANES, (threadIdx.x - GROUP_THREADS) / WARP, 0);
	CandidateQueue queue(shared.slots[warp], job.findings);
	Ring ring(shared);

	for (;;)
	{
		ring.wait_until_full();

		Product product = shared.products[ring.stage()];

		if (product.distinct_tiles == 0)
			break;

		uint32_t probe = product.probe_tile * TILE_ROWS + warp * 16 + lane_id() / 4;
		const Sum *constant = static_cast<const Sum *>(job.probe_constants) + probe;
		Two<Sum> constants = {__ldg(constant), __ldg(constant + 8)};
		Sums<Sum> sums;

		multiply(job, shared, ring, warp / 4, sums);
		sift<0>(queue, sums, constants, probe, product.build_tiles[0] * TILE_ROWS);
		sift<32>(queue, sums, constants, probe, product.build_tiles[0] * TILE_ROWS + 64);
		if (product.distinct_tiles == 2)
		{
			sift<64>(queue, sums, constants, probe, product.build_tiles[1] * TILE_ROWS);
			sift<96>(queue, sums, constants, probe, product.build_tiles[1] * TILE_ROWS + 64);
		}
	}
	queue.flush();
}

#endif

template <typename Sum>
__global__ void
__launch_bounds__(THREADS, 1) wgmma_kernel([[maybe_unused]] const __grid_constant__ TileJob job)
{
#if GJ_HAS_WGMMA
	Shared &shared = *static_cast<Shared *>(aligned_shared_memory());

	if (threadIdx.x < STAGES)
	{
		shared.full[threadIdx.x].init(1);
		shared.empty[threadIdx.x].init(CONSUMER_WARPS);
	}
	__syncthreads();

	if (threadIdx.x < GROUP_THREADS)
	{
		give_up_registers<56>();
		if (threadIdx.x == 0)
			produce(job, shared);
	}
	else
	{
		claim_registers<224>();
		consume<Sum>(job, shared);
	}
#else
	__trap();
#endif
}

__global__ void
report_wgmma(int *answer)
{
	*answer = GJ_HAS_WGMMA;
}

} // namespace

bool
has_wgmma(Context &context)
{
	static const bool known = [&]
	{
		Array<int> answer(context, 1);

		launch(report_wgmma, {context.stream, 1, 1}, answer.data());
		return context.stream.read(answer.data()) != 0;
	}();

	return known;
}

TileKernel
wgmma_kernel_for(Context &context, int halves, SumType type)
{
	size_t shared_bytes = sizeof(Shared) + 1024;
	auto kernel = type == SumType::SKETCH ? wgmma_kernel<int> : wgmma_kernel<float>;

	GJ_CUDA_LOADING(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
										 int(shared_bytes)));
	return {{"float16 products (wgmma)", true, type, GJ_TENSOR_UNIT},
			make_images<__half, PanelLayout>,
			round_up(halves, STAGE_AXES),
			kernel,
			unsigned(context.multiprocessors),
			THREADS,
			shared_bytes,
			true};
}

} // namespace gj
