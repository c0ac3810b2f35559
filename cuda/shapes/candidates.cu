/*
 * candidates.cu
 *		Takes all the probe rows down the tree together, a level at a time.
 *
 * A thread tests one row against one node, so a country among millions of points is shared out as
 * well as millions of points are. A level's visits go in batches whose children should fit in a
 * buffer, and each batch is followed down to its candidates before the next. One that does not fit
 * is done again with fewer visits.
 */
#include "cuda/shapes/candidates.cuh"

namespace gj
{
namespace
{

constexpr size_t MOST_CHILDREN = 2 << 20;

/* A batch is sized to fill this share of the buffer, at the last one's children for a visit. */
constexpr double FILLED_SHARE = 0.75;

/* What the search for a probe row goes by. */
struct Seeker
{
	GjBox box;
	float limit;
	Entries entries;
};

/* A probe row at a node. Below the lowest level, the node is a build row. */
using Visit = ShapePair;

struct Level
{
	int number;
	const Seeker *seekers; /* by row */
	const Visit *visits;
	Visit *children;
	uint32_t capacity;
	uint32_t *child_count; /* may exceed the capacity */
};

__device__ unsigned
lanes_to_follow(const ProbeView &view, const Seeker &seeker, int level, Visit visit)
{
	const IndexView &index = view.index;
	int axes = index.layer.space.axes;
	GjDescent at = gj_descent_at(index.tree, axes, level, visit.build);
	GjOctet gaps = gj_node_gaps(gj_descent_node(&at, axes), axes, &seeker.box);
	unsigned lanes = 0;

#pragma unroll
	for (int lane = 0; lane < GJ_BOX_LANES; lane++)
		lanes |= gaps.of[lane] <= seeker.limit ? 1u << lane : 0;
	lanes &= gj_descent_lanes(&at, seeker.entries.first, seeker.entries.last);
	for (unsigned left = level == 1 ? lanes : 0; left != 0; left &= left - 1)
	{
		uint32_t entry = visit.build * GJ_BOX_LANES + gj_lowest_bit(left);

		if (!view.relates(visit.probe, index.rows[entry]) ||
			!index.is_first_near(entry, &seeker.box, seeker.limit))
			lanes ^= left & -left;
	}
	return lanes;
}

void
open_nodes(cudaStream_t stream, const ProbeView &view, Level level, uint32_t count)
{
	walk_each(stream, count,
			  [=] __device__(uint32_t index, bool is_real)
			  {
				  Visit visit = level.visits[is_real ? index : 0];
				  Seeker seeker = level.seekers[visit.probe];
				  unsigned lanes = is_real && seeker.entries.first <= seeker.entries.last
									   ? lanes_to_follow(view, seeker, level.number, visit)
									   : 0;
				  uint32_t slot = warp_take_slots(level.child_count, __popc(lanes));

				  for (; lanes != 0 && slot < level.capacity; lanes &= lanes - 1)
				  {
					  uint32_t child = visit.build * GJ_BOX_LANES + gj_lowest_bit(lanes);

					  level.children[slot++] = {visit.probe,
												level.number == 1 ? view.index.rows[child] : child};
				  }
			  });
}

void
start_at_root(cudaStream_t stream, const ProbeView &view, Seeker *seekers, Visit *visits)
{
	walk_each(stream, view.layer.count,
			  [=] __device__(uint32_t row, bool is_real)
			  {
				  if (!is_real)
					  return;

				  GjPointShape point;
				  GjShapeProbe probe = view.probe(row, &point);

				  seekers[row] = {probe.shape->box, view.limit(probe), view.entries_for(row)};
				  visits[row] = {view.row_at[row], 0};
			  });
}

struct Search
{
	Context &context;
	const ProbeView &view;
	const Seeker *seekers;
	uint32_t capacity;
	const CandidateSink &sink;

	void follow(int level, const Visit *visits, uint32_t count, double share) const
	{
		if (level == 0 || count == 0)
		{
			if (count > 0)
				sink(visits, count);
			gj_run_advance(context.run, share);
			return;
		}

		Array<Visit> children(context, std::min<size_t>(size_t(count) * GJ_BOX_LANES, capacity));
		Array<uint32_t> child_count(context, 1);
		double fan_out = 1;

		for (uint32_t done = 0; done < count;)
		{
			uint32_t batch =
				std::min<double>(count - done, capacity / std::clamp<double>(fan_out / FILLED_SHARE,
																			 1, GJ_BOX_LANES));

			context.stop_if_asked();
			GJ_CUDA(cudaMemsetAsync(child_count, 0, sizeof(uint32_t), context.stream));
			open_nodes(
				context.stream, view,
				{level, seekers, visits + done, children, uint32_t(children.size()), child_count},
				batch);

			uint32_t found = context.stream.read(child_count.data());

			fan_out = double(found) / batch;
			if (found > children.size())
				continue;
			gj_run_count(context.run, level == 1 ? int64_t(batch) * GJ_BOX_LANES : 0, 0, 0);
			follow(level - 1, children, found, share * batch / count);
			done += batch;
		}
	}
};

} // namespace

void
find_candidates(Context &context, const ProbeView &view, double share, size_t sink_bytes,
				const CandidateSink &sink)
{
	Array<Seeker> seekers(context, view.layer.count);
	Array<Visit> visits(context, view.layer.count);
	int height = gj_box_tree_height(view.index.tree.items);
	size_t capacity = std::clamp<size_t>(context.room() / 4 / (height * sizeof(Visit) + sink_bytes),
										 WARP * GJ_BOX_LANES, MOST_CHILDREN);

	start_at_root(context.stream, view, seekers, visits);
	Search{context, view, seekers, uint32_t(capacity), sink}.follow(height, visits,
																	view.layer.count, share);
}

} // namespace gj
