/*
 * grid.cuh
 *		The sparse grid, and the tasks that probe it.
 *
 * Rows are sorted by cell, and within a cell along one more axis (SORTIDU). Only cells that hold a
 * row exist. A task is up to 32 consecutive probe rows of one cell, and is the work of one warp.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"
#include "cuda/runtime/warp.cuh"

namespace gj
{

/* A thread compares this many candidates at a time, and may read as many past the last. */
constexpr int GRID_UNROLL = 4;

/* Images are of floats, unless the plan finds those too coarse. */
inline bool
has_double_images(const Context &context)
{
	return context.plan.filter == GJ_FILTER_DOUBLE;
}

/* The values in one image, padding included. */
inline int
image_width(const Context &context)
{
	int dims = gj_space_dims(context.join.format);

	return dims > 4 || has_double_images(context) ? round_up(dims, 8) : round_up(dims, 2);
}

/*
 * A probe row's bounds on the filter's sum, which is squared under L2: a pair is out from the
 * first, and surely in below the second. If images are floats, both are exact as floats.
 */
struct alignas(16) Limits
{
	double out_from;
	double in_below;
};

/* One side in the grid's order. Every array is by sorted index. */
struct GridSide
{
	GridSide(Context &context, Side unsorted);

	Side side;
	Array<uint64_t> cells; /* linear ids */
	Array<double> along;   /* the coordinate on the sort axis, if there is one */
	Array<char> images;
	Array<float> lengths; /* of the images, rounded up */
};

class Grid : public Index
{
  public:
	Grid(Context &context, const Table &table);

	std::unique_ptr<Filter> filter(Context &context, std::optional<Side> probe) const override;

	const GridSide build;
	const Array<uint32_t> cell_starts;
	const Array<uint64_t> cell_ids; /* ascending */
};

/* All that it takes to find a task's candidates. */
struct TasksView
{
	const uint64_t *probe_cells;
	const double *probe_along;
	const double *build_along;
	const uint64_t *cell_ids;
	const uint32_t *cell_starts;
	uint32_t cell_count;
	const uint32_t *task_starts;
	const double *task_radii; /* the largest outer radius of each, or a negative number */
	uint32_t task_count;

	/* What to add to a linear id for each neighbour to visit, ascending. */
	const int64_t *steps;
	uint32_t step_count;
	bool symmetric;

	__device__ Range rows_of(uint32_t task) const
	{
		return {task_starts[task], task_starts[task + 1]};
	}

	/* The build rows of one neighbouring cell that a task has to look at. */
	__device__ Range candidates(uint32_t task, uint32_t step) const
	{
		if (step >= step_count || task_radii[task] < 0)
			return {0, 0};

		Range probes = rows_of(task);
		uint64_t wanted = probe_cells[probes.begin] + steps[step];
		uint32_t cell = partition_point(0, cell_count,
										[&](uint32_t index) { return cell_ids[index] < wanted; });

		if (cell == cell_count || cell_ids[cell] != wanted)
			return {0, 0};

		Range rows = {cell_starts[cell], cell_starts[cell + 1]};

		if (symmetric)
			rows.begin = max(rows.begin, probes.begin + 1);
		if (build_along != nullptr)
		{
			/* Rounding is monotonic, so it cannot take either end past a row within the radius. */
			double low = probe_along[probes.begin] - task_radii[task];
			double high = probe_along[probes.end - 1] + task_radii[task];

			rows.begin = partition_point(rows.begin, rows.end,
										 [&](uint32_t place) { return build_along[place] < low; });
			rows.end = partition_point(rows.begin, rows.end,
									   [&](uint32_t place) { return build_along[place] <= high; });
		}
		return rows;
	}
};

/* A probe side, cut into tasks. No eps of a pass may be above the plan's. */
class Tasks
{
  public:
	Tasks(Context &context, const Grid &grid, const GridSide &probe);

	/* Sets the limits and the queue for a pass. */
	void aim(const Pass &pass);

	TasksView view() const;

	Context &context;
	const Grid &grid;
	const GridSide &probe;
	const Array<uint32_t> starts;
	const Array<int64_t> steps;
	const Array<double> radii;
	const Array<Limits> limits; /* by sorted index */
	Array<uint32_t> queue;      /* the tasks, in the order in which to take them */
};

} // namespace gj
