/*
 * nearest.cu
 *		Finds a probe row's nearest in one thread, which walks the tree with a shrinking radius.
 */
#include "cuda/pipeline/heap.cuh"
#include "cuda/pipeline/publish.cuh"
#include "cuda/shapes/probe.cuh"

namespace gj
{
namespace
{

/* A row that needs more effort is searched by the CPU. A thread spends the most in about 50 ms. */
constexpr int64_t ROW_EFFORT = 1 << 16;
constexpr int64_t NEIGHBOR_EFFORT = 1 << 9;
constexpr int64_t MOST_EFFORT = 1 << 19;

/* Of taking up a candidate and ranking it, apart from its segments. */
constexpr int CANDIDATE_EFFORT = 32;

/* A launch has so much effort at most, and heaps for so many neighbours. */
constexpr int64_t LAUNCH_EFFORT = int64_t(1) << 35;
constexpr int64_t LAUNCH_NEIGHBORS = 4 << 20;

struct Totals
{
	unsigned long long candidates;
	uint32_t neighbors;
	uint32_t given_up;
};

/* The rows at some consecutive places. */
struct Batch
{
	uint32_t first;
	uint32_t k;
	int effort;
	Neighbor *heaps;
	GjNeighbor *results;
	uint32_t *given_up;
	Totals *totals;
};

/* A shape in pieces is met once for each. If it is not in the heap, it is turned down again. */
__device__ bool
is_in_heap(const Neighbor *heap, uint32_t size, Neighbor entry)
{
	gj_spend(size / GJ_BOX_LANES);
	for (uint32_t i = 0; i < size; i++)
		if (heap[i].id == entry.id)
			return true;
	return false;
}

struct Found
{
	uint32_t neighbors;
	uint32_t candidates;
};

__device__ Found
search(const ProbeView &view, uint32_t row, uint32_t k, Neighbor *heap)
{
	const IndexView &index = view.index;
	Entries entries = view.entries_for(row);
	GjPointShape point;
	GjShapeProbe probe = view.probe(row, &point);
	GjBox box = probe.shape->box;
	float limit = view.limit(probe);
	uint32_t last_met = UINT32_MAX;
	Found found = {};
	uint32_t &size = found.neighbors;
	GjWalk walk;

	if (entries.first > entries.last)
		return found;
	gj_walk_range(&walk, index.tree, index.layer.space.axes, &box, entries.first, entries.last);
	for (uint32_t entry; gj_walk_next(&walk, limit, &entry);)
	{
		uint32_t other = index.rows[entry];

		if (other == last_met || !view.relates(row, other))
			continue;
		last_met = other;
		found.candidates++;
		gj_spend(CANDIDATE_EFFORT);

		Neighbor next = {view.measure(probe, row, other), index.layer.id(other)};

		gj_prepare_for_ranking(&view.join, &next.id, &next.distance);
		if (next.distance != next.distance || (size == k && !ranks_before(next, heap[0])) ||
			(!index.layer.is_point(other) && index.layer.shapes[other].split != 0 &&
			 is_in_heap(heap, size, next)))
			continue;
		if (size < k)
			push(heap, size++, next);
		else
			replace_top(heap, size, next);
		if (size == k)
		{
			probe.eps = fmin(fmax(heap[0].distance, 0.0), probe.eps);
			limit = view.limit(probe);
		}
	}
	return found;
}

void
search_rows(cudaStream_t stream, const ProbeView &view, Batch batch, uint32_t count)
{
	walk_each(stream, count,
			  [=] __device__(uint32_t index, bool is_real)
			  {
				  uint32_t row = view.row_at[batch.first + (is_real ? index : 0)];
				  Neighbor *heap = batch.heaps + size_t(index) * batch.k;

				  *gj_effort_left() = batch.effort;

				  Found found = is_real ? search(view, row, batch.k, heap) : Found{};

				  if (*gj_effort_left() <= 0)
				  {
					  batch.given_up[atomicAdd(&batch.totals->given_up, 1u)] = row;
					  found = {};
				  }

				  GjNeighbor *results =
					  batch.results + warp_take_slots(&batch.totals->neighbors, found.neighbors);

				  warp_add(&batch.totals->candidates, found.candidates);
				  sort_heap(heap, found.neighbors);
				  for (uint32_t i = 0; i < found.neighbors; i++)
					  results[i] = {gj_unranked_match(&view.join, view.layer.id(row), heap[i].id,
													  heap[i].distance),
									int64_t(i) + 1};
			  });
}

} // namespace

std::vector<uint32_t>
probe_nearest(Context &context, const ProbeView &view, double share)
{
	int64_t effort = std::min(ROW_EFFORT + NEIGHBOR_EFFORT * context.join.k, MOST_EFFORT);

	/* A row that has more neighbours than this runs out of effort before its heap is full. */
	int64_t k = std::min(context.join.k, effort / CANDIDATE_EFFORT + 1);
	size_t row_bytes = k * (sizeof(Neighbor) + sizeof(GjNeighbor)) + sizeof(uint32_t);
	uint32_t most =
		std::min<size_t>({view.layer.count, size_t(LAUNCH_EFFORT / effort),
						  size_t(LAUNCH_NEIGHBORS / k), context.room() / 4 / row_bytes + 1});
	Array<Neighbor> heaps(context, most * k);
	Array<GjNeighbor> results(context, most * k);
	Array<uint32_t> given_up(context, most);
	std::vector<uint32_t> left;

	for (uint32_t first = 0, count; first < view.layer.count; first += count)
	{
		auto totals = Array<Totals>::zeros(context, 1);

		count = std::min(view.layer.count - first, most);
		context.stop_if_asked();
		search_rows(context.stream, view,
					{first, uint32_t(k), int(effort), heaps, results, given_up, totals}, count);

		Totals found = context.stream.read(totals.data());

		if (found.given_up > 0)
			for (uint32_t row : download(context.stream, given_up.data(), found.given_up))
				left.push_back(row);
		gj_run_count(context.run, found.candidates, found.candidates, found.neighbors);
		gj_run_advance(context.run, share * (count - found.given_up) / view.layer.count);
		publish(context, context.stream, results, found.neighbors);
	}
	return left;
}

} // namespace gj
