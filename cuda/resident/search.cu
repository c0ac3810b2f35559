/*
 * search.cu
 *		Measures the squads with the lowest floors, and more until the floors rule out the rest.
 */
#include "cuda/resident/search.cuh"

#include <numeric>
#include <vector>

#include "cuda/pipeline/recheck.cuh"
#include "cuda/resident/floors.cuh"
#include "cuda/resident/least.cuh"

namespace gj
{
namespace
{

constexpr int SELECTING_THREADS = 1024;

/* The first round measures twice k squads and so many more. Each later one has GROWTH times that.
 */
constexpr uint32_t EXTRA_SQUADS = 64;
constexpr uint32_t GROWTH = 4;

/* Unless one probe row needs more, no kernel writes or reads more than this. */
constexpr size_t MOST_WRITTEN = size_t(32) << 20;
constexpr size_t MOST_READ = size_t(16) << 30;

/* A search that ends this soon is polled for. */
constexpr double EAGER_SECONDS = 0.001;

/* One round for some of the probe rows, which are its picks. */
struct Round
{
	CodedView probe;
	CodedView build;
	uint32_t squads;
	const float *floors;
	const uint32_t *picks; /* or null for first_pick on */
	uint32_t first_pick;
	uint32_t pick_count;
	uint32_t measured; /* squads for each */
	uint32_t k;

	uint32_t *chosen;      /* those squads */
	float *left_out;       /* for each pick, a floor of the others */
	double *distances;     /* of the chosen squads' rows */
	GjCacheMatch *nearest; /* k for each probe row, and one whose tid says if they are sure */

	__device__ uint32_t probe_row(uint32_t pick) const
	{
		return picks != nullptr ? picks[first_pick + pick] : first_pick + pick;
	}
};

/* A block takes a pick. */
__global__ void
__launch_bounds__(SELECTING_THREADS) choose_kernel(const __grid_constant__ Round job)
{
	const float *floors = job.floors + size_t(job.probe_row(blockIdx.x)) * job.squads;
	uint32_t *chosen = job.chosen + size_t(blockIdx.x) * job.measured;
	float highest = -INFINITY;

	keep_least(floors, job.squads, job.measured,
			   [&](uint32_t slot, uint32_t squad)
			   {
				   chosen[slot] = squad;
				   highest = fmaxf(highest, floors[squad]);
			   });
	highest = float(block_greatest(highest));
	if (threadIdx.x == 0)
		job.left_out[blockIdx.x] = highest;
}

/* A warp takes a chosen squad. */
template <GjElement Element>
__global__ void
__launch_bounds__(BLOCK) measure_kernel(const __grid_constant__ Round job)
{
	size_t slot = blockIdx.x * size_t(BLOCK / WARP) + threadIdx.x / WARP;

	if (slot >= size_t(job.pick_count) * job.measured)
		return;

	uint32_t row = job.chosen[slot] * SQUAD + lane_id();
	RowPair pair = {row < job.build.rows.count, job.probe_row(slot / job.measured), row};
	double distance = pair_distance<Element>(job.probe.rows, job.build.rows, pair);

	job.distances[slot * SQUAD + lane_id()] = pair.wanted ? distance : INFINITY;
}

/* A block takes a pick. */
__global__ void
__launch_bounds__(SELECTING_THREADS) finish_kernel(const __grid_constant__ Round job)
{
	const uint32_t *chosen = job.chosen + size_t(blockIdx.x) * job.measured;
	const double *distances = job.distances + size_t(blockIdx.x) * job.measured * SQUAD;
	GjCacheMatch *nearest = job.nearest + size_t(job.probe_row(blockIdx.x)) * (job.k + 1);
	double furthest = -INFINITY;

	keep_least(
		distances, job.measured * SQUAD, job.k,
		[&](uint32_t slot, uint32_t index)
		{
			nearest[slot] = {chosen[index / SQUAD] * SQUAD + index % SQUAD, distances[index]};
			furthest = fmax(furthest, distances[index]);
		});
	furthest = block_greatest(furthest);
	if (threadIdx.x == 0)
		nearest[job.k].tid = job.measured == job.squads ||
							 floor_excludes(job.build, job.left_out[blockIdx.x], furthest);
}

/* How many probe rows may share a kernel that does this for each. */
uint32_t
rows_at_once(size_t written, size_t read)
{
	return std::max<size_t>(std::min(MOST_WRITTEN / written, MOST_READ / read), 1);
}

void
run_round(Share &share, Round round, uint32_t pick_count)
{
	size_t rows = size_t(round.measured) * SQUAD;
	uint32_t at_once =
		std::min(pick_count, rows_at_once(rows * sizeof(double), rows * round.build.rows.stride));
	Array<uint32_t> chosen(share, size_t(at_once) * round.measured);
	Array<float> left_out(share, at_once);
	Array<double> distances(share, at_once * rows);

	round.chosen = chosen;
	round.left_out = left_out;
	round.distances = distances;
	for (; round.first_pick < pick_count; round.first_pick += at_once)
	{
		round.pick_count = std::min(at_once, pick_count - round.first_pick);
		if (round.first_pick > 0)
			share.begin_phase(GJ_PHASE_MATCH);
		launch(choose_kernel, {share.stream, round.pick_count, SELECTING_THREADS}, round);
		with_element(round.build.rows.format,
					 [&](auto element)
					 {
						 launch(measure_kernel<decltype(element)::value>,
								{share.stream,
								 unsigned(ceil_div<size_t>(round.pick_count * rows, BLOCK)), BLOCK},
								round);
					 });
		launch(finish_kernel, {share.stream, round.pick_count, SELECTING_THREADS}, round);
	}
}

/* Searches for all of probe's rows, whose floors fit in memory together. */
void
search_some(Share &share, CodedView probe, CodedView build, uint32_t k, GjCacheMatch *results)
{
	uint32_t squads = ceil_div(build.rows.count, SQUAD);
	Array<float> floors(share, size_t(probe.rows.count) * squads);
	Array<GjCacheMatch> nearest(share, size_t(probe.rows.count) * (k + 1));
	Round round = {probe, build, squads, floors};
	std::vector<uint32_t> unsure(probe.rows.count);
	double eager_until = gj_now() + EAGER_SECONDS;

	std::iota(unsure.begin(), unsure.end(), 0);
	round.k = k;
	round.nearest = nearest;
	find_floors(share.stream, probe, build, floors);
	for (size_t measured = 2 * k + EXTRA_SQUADS; !unsure.empty(); measured *= GROWTH)
	{
		Array<uint32_t> picks(share, unsure.data(),
							  unsure.size() < probe.rows.count ? unsure.size() : 0);

		round.picks = picks;
		round.measured = std::min<size_t>(measured, squads);
		run_round(share, round, unsure.size());
		GJ_CUDA(cudaMemcpyAsync(results, nearest, nearest.size() * sizeof(GjCacheMatch),
								cudaMemcpyDeviceToHost, share.stream));
		share.stream.wait_eagerly([&] { return gj_now() < eager_until; });
		share.stop_if_asked();
		unsure.erase(std::remove_if(unsure.begin(), unsure.end(),
									[&](uint32_t row)
									{ return results[size_t(row) * (k + 1) + k].tid != 0; }),
					 unsure.end());
	}
}

} // namespace

size_t
search_bytes(size_t build_rows)
{
	size_t one_row = build_rows * (sizeof(double) + 1);

	return 3 * GJ_BUFFER_BYTES +
		   std::max(one_row, std::min(GJ_CACHE_BATCH * one_row, 3 * MOST_WRITTEN));
}

void
search_rows(Share &share, CodedView build, const double *centre, const GjJoin &join,
			GjCacheMatch *nearest)
{
	uint32_t k = std::min<int64_t>(join.k, build.rows.count);
	size_t read = build.width > 0 ? build.width / MOST_AT_ONCE : build.rows.stride;
	uint32_t at_once =
		rows_at_once(ceil_div(build.rows.count, SQUAD) * sizeof(float), build.rows.count * read);

	assert(join.probe.chunk_count == 1);
	for (size_t first = 0; first < size_t(join.probe.count); first += at_once)
	{
		uint32_t count = std::min<size_t>(at_once, join.probe.count - first);
		Positions probe(share, join.format, count);
		Codes codes(share, join.format, count);

		probe.append(share, join.probe.chunks->records + first * join.stride, join.stride, count);
		search_some(share, codes.complete(share, probe, centre), build, k,
					nearest + first * (k + 1));
	}
}

} // namespace gj
