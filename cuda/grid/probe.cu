/*
 * probe.cu
 *		The grid's filter kernel.
 *
 * Warps stay resident and take tasks from one queue (WORKQUEUE). A task of fewer than 32 rows gives
 * each row several threads. In one round, every thread compares its row with up to 32 candidates
 * and keeps a bit for each. A warp that finds the buffer full, or its time up, saves where it was
 * and resumes there in its lane's next slice.
 */
#include "cuda/grid/grid.cuh"

namespace gj
{
namespace
{

/* Where a warp resumes in its next slice. All zeros before the first. */
struct Bookmark
{
	uint32_t tasks_taken;
	uint32_t task;
	uint32_t step;
	uint32_t place; /* the candidates before it are done */
	bool in_task;
};

struct Probe
{
	TasksView tasks;
	const void *probe_images;
	const void *build_images;
	const Limits *limits;
	int width;
	bool short_circuit;
	bool share_rows;

	const uint32_t *queue;
	uint32_t *queue_head; /* or null: warp w of all lanes takes every warp_count-th task from w */
	uint32_t first_warp;
	uint32_t warp_count;
	Bookmark *bookmarks;
	Findings findings;
};

/* Some axes of an image, loaded as widely as they can be. */
template <typename Real, int Count>
struct alignas(16) Axes
{
	Real at[Count];

	__device__ explicit Axes(const Real *from)
	{
		constexpr int whole = sizeof(at) / 16 * 16 / sizeof(Real);

#pragma unroll
		for (int i = 0; i < whole; i += 16 / sizeof(Real))
			*reinterpret_cast<float4 *>(at + i) = __ldg(reinterpret_cast<const float4 *>(from + i));
		if constexpr (whole < Count)
			*reinterpret_cast<float2 *>(at + whole) =
				__ldg(reinterpret_cast<const float2 *>(from + whole));
	}
};

template <GjNorm Norm, typename Real, int Count>
__device__ __forceinline__ Real
add_gaps(Real sum, const Axes<Real, Count> &a, const Axes<Real, Count> &b)
{
#pragma unroll
	for (int i = 0; i < Count; i++)
	{
		Real gap = a.at[i] - b.at[i];

		sum = Norm == GJ_NORM_L2   ? fma(gap, gap, sum)
			  : Norm == GJ_NORM_L1 ? sum + fabs(gap)
								   : fmax(sum, fabs(gap));
	}
	return sum;
}

/* The bits below count, which may be any number. */
__device__ __forceinline__ uint32_t
low_bits(int count)
{
	return count >= WARP ? ALL_LANES : (1u << max(count, 0)) - 1;
}

/* Of the five bits of a lane's number, those that are not needed to tell the rows apart. */
__device__ __forceinline__ int
spare_lane_bits(int rows)
{
	return 5 - (32 - __clz(rows - 1));
}

/* One thread's part in a task. In a round from base, its j-th candidate is candidate(base, j). */
template <GjNorm Norm, typename Real, int Head>
class Prober
{
  public:
	__device__ Prober(const Probe &job, Range task)
		: job(job), rows(task.size()), thread_bits(job.share_rows ? spare_lane_bits(rows) : 0),
		  thread(lane_id() & ((1 << thread_bits) - 1)), active(lane_id() >> thread_bits < rows),
		  place(task.begin + (active ? lane_id() >> thread_bits : 0)),
		  image(static_cast<const Real *>(job.probe_images) + size_t(place) * width()), head(image),
		  out_from(active ? job.limits[place].out_from : -1),
		  in_below(active ? job.limits[place].in_below : -1)
	{
	}

	/* Goes on from a bookmark. Returns false, with the bookmark moved, if it had to stop. */
	__device__ bool run(Bookmark &bookmark, long long deadline)
	{
		for (uint32_t first = bookmark.step; first < job.tasks.step_count; first += WARP)
		{
			Range mine = job.tasks.candidates(bookmark.task, first + lane_id());

			/* Later steps lead to later rows, so this affects only the step that was left. */
			mine.begin = max(mine.begin, bookmark.place);
			for (uint32_t todo = __ballot_sync(ALL_LANES, mine.begin < mine.end); todo != 0;)
			{
				int owner = pop_bit(todo);
				uint32_t end = __shfl_sync(ALL_LANES, mine.end, owner);

				bookmark.step = first + owner;
				bookmark.place = __shfl_sync(ALL_LANES, mine.begin, owner);
				while (bookmark.place < end)
				{
					uint32_t count = min(end - bookmark.place, uint32_t(WARP) << thread_bits);

					if (!round(bookmark.place, count))
						return false;
					bookmark.place += count;
					if (__any_sync(ALL_LANES, clock64() > deadline))
						return false;
				}
			}
		}
		return true;
	}

	/* Adds up the pairs that were surely in, and returns how many were looked at. */
	__device__ uint32_t conclude() const
	{
		if (sure_count != 0)
			atomicAdd(&job.findings.counts[place], sure_count);
		return looked_at;
	}

  private:
	/* Whether Head is the most that a row keeps in registers. Only then can its image be longer. */
	static constexpr bool FULL_HEAD = Head * sizeof(Real) == 64;

	__device__ int width() const { return FULL_HEAD ? job.width : Head == 6 ? 8 : Head; }

	__device__ uint32_t candidate(uint32_t base, int j) const
	{
		return base + thread + (j << thread_bits);
	}

	/* How many of this thread's candidates are among the first count of a round. */
	__device__ int share_of(int count) const
	{
		return (count - thread + (1 << thread_bits) - 1) >> thread_bits;
	}

	/* SHORTC: past the head, a sum that is already too large is not finished. */
	__device__ Real sum_for(const Real *other) const
	{
		Real sum = add_gaps<Norm>(Real(0), head, Axes<Real, Head>(other));

		if constexpr (FULL_HEAD)
			for (int axis = Head; axis < job.width && (sum < out_from || !job.short_circuit);
				 axis += 8)
				sum = add_gaps<Norm>(sum, Axes<Real, 8>(image + axis), Axes<Real, 8>(other + axis));
		return sum;
	}

	/* Filters count build rows from base on. False, with no effect, if the buffer is full. */
	__device__ bool round(uint32_t base, int count)
	{
		int most = round_up(ceil_div(count, 1 << thread_bits), GRID_UNROLL);
		const Real *other =
			static_cast<const Real *>(job.build_images) + size_t(candidate(base, 0)) * width();
		int stride = width() << thread_bits;
		uint32_t valid = active ? low_bits(share_of(count)) : 0;
		uint32_t maybe = 0;
		uint32_t sure = 0;

		for (int j = 0; j < most; j += GRID_UNROLL)
		{
#pragma unroll
			for (int i = 0; i < GRID_UNROLL; i++, other += stride)
			{
				Real sum = sum_for(other);

				maybe = append_sign(maybe, sum - out_from);
				sure = append_sign(sure, sum - in_below);
			}
		}
		if (job.tasks.symmetric && base <= place)
			valid &= ~low_bits(share_of(place - base + 1));
		sure = __brev(sure) >> (WARP - most) & valid;
		maybe = __brev(maybe) >> (WARP - most) & valid & ~sure;

		if (__any_sync(ALL_LANES, maybe != 0) && !emit(base, maybe))
			return false;
		looked_at += __popc(valid);
		sure_count += __popc(sure);
		if (job.tasks.symmetric && __any_sync(ALL_LANES, sure != 0))
			count_for_candidates(base, sure);
		return true;
	}

	__device__ bool emit(uint32_t base, uint32_t mask) const
	{
		const Findings &findings = job.findings;
		uint32_t through_mine = warp_running_sum(__popc(mask));
		uint32_t total = __shfl_sync(ALL_LANES, through_mine, WARP - 1);
		unsigned long long start = warp_reserve(&findings.tally->reserved, total);

		if (start + total > findings.capacity)
		{
			/* Only the first warp to be refused starts within the buffer. */
			if (start <= findings.capacity && lane_id() == 0)
				findings.tally->kept = start;
			return false;
		}
		for (Candidate *slot = findings.candidates + start + through_mine - __popc(mask);
			 mask != 0;)
			*slot++ = {place, candidate(base, pop_bit(mask))};
		return true;
	}

	__device__ void count_for_candidates(uint32_t base, uint32_t sure) const
	{
		if (thread_bits == 0)
		{
			uint32_t finders = warp_transpose(sure);

			if (finders != 0)
				atomicAdd(&job.findings.counts[base + lane_id()], uint32_t(__popc(finders)));
			return;
		}
		while (sure != 0)
			atomicAdd(&job.findings.counts[candidate(base, pop_bit(sure))], 1u);
	}

	const Probe &job;
	const int rows;
	const int thread_bits; /* each row has 2^thread_bits threads */
	const int thread;
	const bool active;
	const uint32_t place;
	const Real *const image;
	const Axes<Real, Head> head;
	const Real out_from;
	const Real in_below;
	uint32_t looked_at = 0;
	uint32_t sure_count = 0;
};

__device__ __forceinline__ bool
take_task(const Probe &job, uint32_t warp, Bookmark &bookmark)
{
	uint64_t turn = job.queue_head != nullptr
						? warp_reserve(job.queue_head, 1)
						: job.first_warp + warp + uint64_t(bookmark.tasks_taken) * job.warp_count;

	if (turn >= job.tasks.task_count)
		return false;
	bookmark = {bookmark.tasks_taken + 1, job.queue[turn], 0, 0, true};
	return true;
}

template <GjNorm Norm, typename Real, int Head>
__global__ void
__launch_bounds__(BLOCK) probe_kernel(const __grid_constant__ Probe job)
{
	long long deadline = clock64() + SLICE_CYCLES;
	uint32_t warp = (blockIdx.x * BLOCK + threadIdx.x) / WARP;
	Bookmark bookmark = job.bookmarks[warp];
	unsigned long long looked_at = 0;

	bool interrupted = false;

	while (!interrupted && (bookmark.in_task || take_task(job, warp, bookmark)))
	{
		Prober<Norm, Real, Head> prober(job, job.tasks.rows_of(bookmark.task));

		bookmark.in_task = !prober.run(bookmark, deadline);
		looked_at += prober.conclude();
		interrupted = __any_sync(ALL_LANES, bookmark.in_task || clock64() > deadline);
	}
	warp_add(&job.findings.tally->looked_at, looked_at);

	if (lane_id() == 0)
	{
		job.bookmarks[warp] = bookmark;
		if (interrupted)
			job.findings.tally->flag = 1;
	}
}

using Kernel = void (*)(Probe);

template <GjNorm Norm>
Kernel
kernel_for(int dims, bool doubles)
{
	return doubles     ? probe_kernel<Norm, double, 8>
		   : dims <= 2 ? probe_kernel<Norm, float, 2>
		   : dims <= 4 ? probe_kernel<Norm, float, 4>
		   : dims <= 6 ? probe_kernel<Norm, float, 6>
		   : dims <= 8 ? probe_kernel<Norm, float, 8>
					   : probe_kernel<Norm, float, 16>;
}

Kernel
kernel_for(const Context &context)
{
	GjNorm norm = gj_space_norm(context.join.format.metric);
	int dims = gj_space_dims(context.join.format);
	bool doubles = has_double_images(context);

	return norm == GJ_NORM_L2   ? kernel_for<GJ_NORM_L2>(dims, doubles)
		   : norm == GJ_NORM_L1 ? kernel_for<GJ_NORM_L1>(dims, doubles)
								: kernel_for<GJ_NORM_LINF>(dims, doubles);
}

class GridFilter : public Filter
{
  public:
	GridFilter(Context &context, const Grid &grid, std::optional<Side> probe)
		: context(context),
		  own(probe ? std::make_unique<GridSide>(context, std::move(*probe)) : nullptr),
		  tasks(context, grid, own ? *own : grid.build), kernel(kernel_for(context)),
		  blocks(std::min(resident_blocks(context, kernel, BLOCK),
						  ceil_div<unsigned>(tasks.view().task_count, BLOCK / WARP))),
		  warps(blocks * BLOCK / WARP)
	{
	}

	const Side &probe() const override { return tasks.probe.side; }
	const Side &build() const override { return tasks.grid.build.side; }

	/* Several rounds in which every candidate passes. */
	uint32_t least_capacity() const override { return 4 * WARP * WARP; }

	void begin(const Pass &pass) override
	{
		tasks.aim(pass);
		queue_head = Array<uint32_t>::zeros(context, context.uses(GJ_TECHNIQUE_WORKQUEUE) ? 1 : 0);
		bookmarks = Array<Bookmark>::zeros(context, size_t(warps) * lane_count(context));
		std::fill_n(done, MAX_LANES, false);
	}

	bool start(int lane, const Stream &stream, Findings findings) override
	{
		if (done[lane])
			return false;
		launch(kernel, {stream, blocks, BLOCK},
			   Probe{tasks.view(), tasks.probe.images, tasks.grid.build.images, tasks.limits,
					 image_width(context), context.uses(GJ_TECHNIQUE_SHORTC),
					 context.uses(GJ_TECHNIQUE_THREADS_PER_POINT), tasks.queue, queue_head,
					 lane * warps, lane_count(context) * warps, bookmarks + size_t(lane) * warps,
					 findings});
		return true;
	}

	/* The flag says that some warp was interrupted. */
	void finish(int lane, const Tally &tally, uint32_t) override { done[lane] = tally.flag == 0; }

	/* Each warp may be in the middle of a task that it has taken. */
	double share_done(const Stream &stream) const override
	{
		const uint32_t *head = queue_head;
		double count = std::max(tasks.view().task_count, 1u);
		double taken = head != nullptr ? std::min<double>(stream.read(head), count) : 0;

		return std::max(taken - double(warps) * lane_count(context), 0.0) / count;
	}

  private:
	Context &context;
	const std::unique_ptr<GridSide> own;
	Tasks tasks;
	const Kernel kernel;
	const unsigned blocks;
	const unsigned warps;
	Array<uint32_t> queue_head;
	Array<Bookmark> bookmarks;
	bool done[MAX_LANES] = {};
};

} // namespace

std::unique_ptr<Filter>
Grid::filter(Context &context, std::optional<Side> probe) const
{
	return std::make_unique<GridFilter>(context, *this, std::move(probe));
}

} // namespace gj
