/*
 * build.cu
 *		Builds the grid, cuts the probe side into tasks, and orders them by their work.
 */
#include <vector>

#include "cuda/grid/grid.cuh"

namespace gj
{
namespace
{

/*
 * A linear id has a digit for the group and one for each indexed axis. An axis has one digit value
 * more than it has cells, so a step off either end leads to a cell that cannot exist.
 */
struct CellNumbering
{
	GjGrid grid; /* with edges in device memory */

	__device__ uint64_t operator()(const TableView &table, uint32_t row) const
	{
		GjPoint point = table.point(row);
		uint64_t id = table.group(row);

#pragma unroll
		for (int k = 0; k < GJ_MAX_GRID_DIMS; k++)
			if (k < grid.dims)
				id = id * (grid.cells[k] + 1) +
					 gj_grid_cell(grid.edges[k], grid.cells[k],
								  gj_point_at(table.shape, &point, grid.axis[k]));
		return id;
	}
};

struct Frame
{
	const int *axes;
	const double *centre;
	double scale;
};

int
cell_id_bits(const Context &context)
{
	uint64_t ids = context.join.grouped ? context.join.build.count + 1 : 1;

	for (int k = 0; k < context.plan.grid.dims; k++)
		ids *= context.plan.grid.cells[k] + 1;
	return bits_for(ids - 1);
}

void
sort_side(Context &context, CellNumbering cell_of, Table &table, GridSide &side)
{
	TableView rows = table.view();
	Order order(context, rows.count);
	int axis = context.plan.grid.sort_axis;

	if (axis >= 0)
		order.sort_by(context, 64,
					  [=] __device__(uint32_t, uint32_t row)
					  { return sortable(rows.coordinate(row, axis)); });
	order.sort_by(context, cell_id_bits(context),
				  [=] __device__(uint32_t, uint32_t row) { return cell_of(rows, row); });
	table.row_at = std::move(order.rows);
	side.cells = std::move(order.keys);
	side.along = Array<double>(context, axis >= 0 ? rows.count : 0);

	const uint32_t *row_at = table.row_at;
	double *along = side.along;

	for_each(context.stream, side.along.size(),
			 [=] __device__(uint32_t place)
			 { along[place] = rows.coordinate(row_at[place], axis); });
}

__device__ Limits
limits_for(GjNorm norm, int dims, double length, double outer_radius, double inner_radius)
{
	double out = gj_gap_out_above(outer_radius, length, dims, GJ_FLOAT_UNIT);
	double in = fmax(gj_gap_in_below(inner_radius, length, dims, GJ_FLOAT_UNIT), 0.0);

	if (norm == GJ_NORM_L2)
		return {gj_float_above(out * out), gj_float_below(in * in)};
	return {gj_float_above(out), gj_float_below(in)};
}

void
make_images(Context &context, Frame frame, const Table &table, bool probes, GridSide &side)
{
	const GjJoin &join = context.join;
	TableView rows = table.view();
	GjNorm norm = gj_space_norm(join.shape.metric);
	int dims = gj_space_dims(join.shape);
	size_t width = image_width(dims);
	double outer = gj_image_radius(join.shape, join.eps, frame.scale);

	/* A pair that is returned needs its distance, so only a count gains by being sure of it. */
	double inner =
		join.kind == GJ_JOB_COUNTS ? gj_inner_radius(join.shape, join.eps) * frame.scale : 0;

	side.images = Array<float>::zeros(context, (size_t(rows.count) + GRID_UNROLL * WARP) * width);
	side.limits = Array<Limits>(context, probes ? rows.count : 0);

	float *images = side.images;
	Limits *limits = side.limits;

	for_each(context.stream, rows.count,
			 [=] __device__(uint32_t place)
			 {
				 GjPoint point = rows.point(rows.row_at[place]);
				 double sum = 0;

				 for (int i = 0; i < dims; i++)
				 {
					 int axis = frame.axes[i];
					 double value = gj_image_at(gj_point_at(rows.shape, &point, axis),
												frame.centre[axis], frame.scale, GJ_WIDE_LIMIT);

					 images[place * width + i] = float(value);
					 sum = gj_norm_add(norm, sum, fabs(value));
				 }
				 if (limits != nullptr)
					 limits[place] =
						 limits_for(norm, dims, gj_norm_finish(norm, sum), outer, inner);
			 });
}

Sides<GridSide>
make_sides(Context &context, const Sides<Table> &tables)
{
	const GjPlan &plan = context.plan;
	int dims = gj_space_dims(context.join.shape);
	Array<int> axes(context, plan.axes, dims);
	Array<double> centre(context, plan.centre, dims);
	Array<double> edges[GJ_MAX_GRID_DIMS];
	CellNumbering cell_of = {plan.grid};

	for (int k = 0; k < plan.grid.dims; k++)
	{
		edges[k] = Array<double>(context, plan.grid.edges[k], plan.grid.cells[k] - 1);
		cell_of.grid.edges[k] = edges[k];
	}
	return tables.map(
		[&](Table &table, bool, bool probes)
		{
			GridSide side;

			sort_side(context, cell_of, table, side);
			make_images(context, {axes, centre, plan.scale}, table, probes, side);
			return side;
		});
}

void
find_cells(Context &context, Grid &grid)
{
	const uint64_t *cells = grid.sides.build->cells;

	grid.cell_starts = select_indexes(context, context.join.build.count,
									  [=] __device__(uint32_t place)
									  { return place == 0 || cells[place] != cells[place - 1]; });
	grid.cell_ids = Array<uint64_t>(context, grid.cell_starts.size() - 1);

	const uint32_t *starts = grid.cell_starts;
	uint64_t *ids = grid.cell_ids;

	for_each(context.stream, grid.cell_ids.size(),
			 [=] __device__(uint32_t cell) { ids[cell] = cells[starts[cell]]; });
}

/* A warp divides its threads among a task's rows, so few probe rows make for short tasks. */
Array<uint32_t>
cut_tasks(Context &context, const GridSide &probe)
{
	const uint64_t *cells = probe.cells;
	uint32_t count = probe.cells.size();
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

/*
 * SORTBYWL. The work is rounded to a power of two before sorting, so that tasks of similar weight
 * stay in the order of their cells and share cache lines.
 */
Array<uint32_t>
order_tasks(Context &context, GridView grid)
{
	Order order(context, grid.task_count);
	uint64_t *keys = order.keys;

	if (!context.uses(GJ_TECHNIQUE_SORTBYWL))
		return std::move(order.rows);
	for_each(context.stream, size_t(grid.task_count) * WARP,
			 [=] __device__(size_t thread)
			 {
				 Range task = grid.task(thread / WARP);
				 uint32_t work = 0;

				 for (uint32_t step = lane_id(); step < grid.step_count; step += WARP)
				 {
					 Range rows = grid.candidates(task, step);

					 work += rows.end - rows.begin;
				 }
				 work = __reduce_add_sync(ALL_LANES, work);
				 if (lane_id() == 0)
					 keys[thread / WARP] = __clzll(uint64_t(work) * (task.end - task.begin));
			 });
	order.sort(context, bits_for(64));
	return std::move(order.rows);
}

} // namespace

Grid::Grid(Context &context, const Sides<Table> &tables) : sides(make_sides(context, tables))
{
	find_cells(context, *this);
	task_starts = cut_tasks(context, *sides.probe);
	steps = list_steps(context);
	view = {sides.probe->cells,
			sides.probe->along,
			sides.build->along,
			cell_ids,
			cell_starts,
			uint32_t(cell_ids.size()),
			task_starts,
			uint32_t(task_starts.size() - 1),
			steps,
			uint32_t(steps.size()),
			gj_outer_radius(context.join.shape, context.join.eps),
			context.join.symmetric};
	queue = order_tasks(context, view);
}

} // namespace gj
