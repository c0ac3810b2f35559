/*
 * tasks.cu
 *		Cuts a probe side into tasks, and for each pass orders them by their work.
 */
#include <vector>

#include "cuda/grid/grid.cuh"

namespace gj
{
namespace
{

/* A warp divides its threads among a task's rows, so few probe rows make for short tasks. */
Array<uint32_t>
cut_tasks(Context &context, const GridSide &probe)
{
	const uint64_t *cells = probe.cells;
	uint32_t count = probe.side.count();
	uint32_t most = WARP;

	while (context.uses(GJ_TECHNIQUE_THREADS_PER_POINT) && most > 1 &&
		   count / most < 32u * context.multiprocessors)
		most /= 2;
	return select_indexes(context, count,
						  [=] __device__(uint32_t place)
						  {
							  uint32_t first = partition_point(
								  0, place,
								  [&](uint32_t index) { return cells[index] < cells[place]; });

							  return (place - first) % most == 0;
						  });
}

/* LID-UNICOMP: a symmetric join visits only the cell itself and those with a higher linear id. */
Array<int64_t>
list_steps(Context &context)
{
	const GjGrid &grid = context.plan.grid;
	std::vector<int64_t> steps = {0};

	for (int k = 0; k < grid.dims; k++)
	{
		std::vector<int64_t> longer;

		for (int64_t step : steps)
			for (int side = -1; side <= 1; side++)
				longer.push_back(step * (grid.cells[k] + 1) + side);
		steps = std::move(longer);
	}

	size_t skipped = context.join.symmetric ? steps.size() / 2 : 0;

	return Array<int64_t>(context, steps.data() + skipped, steps.size() - skipped);
}

/* A probe row's Limits. A returned pair needs its distance, so only a count uses in_below. */
__device__ Limits
limits_for(GjFormat format, Sure sure, double eps, double scale, double length, bool doubles)
{
	int dims = gj_space_dims(format);
	double unit = doubles ? GJ_DOUBLE_UNIT : GJ_FLOAT_UNIT;
	double out = gj_gap_out_above(gj_image_radius(format, eps, scale), length, dims, unit);
	double in =
		sure == Sure::PASS_ON
			? 0
			: fmax(gj_gap_in_below(gj_inner_radius(format, eps) * scale, length, dims, unit), 0.0);
	bool squared = gj_space_norm(format.metric) == GJ_NORM_L2;
	Limits limits = {squared ? out * out : out, squared ? in * in : in};

	limits = doubles ? Limits{limits.out_from * (1 + 4 * unit), limits.in_below}
					 : Limits{gj_float_above(limits.out_from), gj_float_below(limits.in_below)};
	return sure == Sure::COUNT_ALONE ? Limits{limits.in_below, limits.in_below} : limits;
}

void
set_limits(const Tasks &tasks, Pass pass)
{
	const Stream &stream = tasks.context.stream;
	GjFormat format = tasks.context.join.format;
	double scale = tasks.context.plan.scale;
	bool doubles = has_double_images(tasks.context);
	const float *lengths = tasks.probe.lengths;
	const uint32_t *starts = tasks.starts;
	Limits *limits = tasks.limits;
	double *radii = tasks.radii;

	for_each(stream, tasks.limits.size(),
			 [=] __device__(uint32_t place)
			 {
				 limits[place] = pass.eps.hopeless(format, place)
									 ? Limits{-1, -1}
									 : limits_for(format, pass.sure, pass.eps[place], scale,
												  lengths[place], doubles);
			 });
	for_each(stream, tasks.radii.size(),
			 [=] __device__(uint32_t task)
			 {
				 double eps = -1;

				 for (uint32_t place = starts[task]; place < starts[task + 1]; place++)
					 eps = fmax(eps, pass.eps[place]);
				 radii[task] = eps < 0 ? -1 : gj_outer_radius(format, eps);
			 });
}

/*
 * SORTBYWL. The work is rounded to a power of two before sorting, so that tasks of similar weight
 * stay in the order of their cells and share cache lines.
 */
void
sort_by_work(Context &context, TasksView tasks, Array<uint32_t> &queue)
{
	Array<uint64_t> lightness(context, tasks.task_count);
	uint64_t *keys = lightness;

	for_each(context.stream, size_t(tasks.task_count) * WARP,
			 [=] __device__(size_t thread)
			 {
				 uint32_t task = thread / WARP;
				 uint32_t work = 0;

				 for (uint32_t step = lane_id(); step < tasks.step_count; step += WARP)
					 work += tasks.candidates(task, step).size();
				 work = __reduce_add_sync(ALL_LANES, work);
				 if (lane_id() == 0)
					 keys[task] = __clzll(uint64_t(work) * tasks.rows_of(task).size());
			 });
	sort_pairs(context, lightness, queue, bits_for(64));
}

} // namespace

Tasks::Tasks(Context &context, const Grid &grid, const GridSide &probe)
	: context(context), grid(grid), probe(probe), starts(cut_tasks(context, probe)),
	  steps(list_steps(context)), radii(context, starts.size() - 1),
	  limits(context, probe.side.count())
{
}

void
Tasks::aim(const Pass &pass)
{
	set_limits(*this, pass);
	queue = count_up(context, radii.size());
	if (context.uses(GJ_TECHNIQUE_SORTBYWL))
		sort_by_work(context, view(), queue);
}

TasksView
Tasks::view() const
{
	return {probe.cells,
			probe.along,
			grid.build.along,
			grid.cell_ids,
			grid.cell_starts,
			uint32_t(grid.cell_ids.size()),
			starts,
			radii,
			uint32_t(radii.size()),
			steps,
			uint32_t(steps.size()),
			context.join.symmetric};
}

} // namespace gj
