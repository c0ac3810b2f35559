/*
 * build.cu
 *		Sorts a side into the grid, makes its images, and lists the build's cells.
 */
#include "cuda/grid/grid.cuh"

namespace gj
{
namespace
{

/*
 * A linear id has a digit for the group and one for each indexed axis. An axis has one digit value
 * more than it has cells, so a step off either end leads to a cell that cannot exist.
 */
Array<uint64_t>
sort_by_cell(Context &context, Side &side)
{
	GjGrid grid = context.plan.grid;
	Array<double> edges[GJ_MAX_GRID_DIMS];
	uint64_t ids = context.join.grouped ? context.join.build.count + 1 : 1;

	for (int k = 0; k < grid.dims; k++)
	{
		edges[k] = Array<double>(context, grid.edges[k], grid.cells[k] - 1);
		grid.edges[k] = edges[k];
		ids *= grid.cells[k] + 1;
	}
	if (grid.sort_axis >= 0)
		side.sort_by(
			context, 64,
			[axis = grid.sort_axis] __device__(const SideView &rows, uint32_t, uint32_t row)
			{ return sortable(rows.coordinate(row, axis)); });
	return side.sort_by(context, bits_for(ids - 1),
						[=] __device__(const SideView &rows, uint32_t, uint32_t row)
						{
							GjPoint point = rows.point(row);
							uint64_t id = rows.group(row);

#pragma unroll
							for (int k = 0; k < GJ_MAX_GRID_DIMS; k++)
								if (k < grid.dims)
									id = id * (grid.cells[k] + 1) +
										 gj_grid_cell(
											 grid.edges[k], grid.cells[k],
											 gj_point_at(rows.format, &point, grid.axis[k]));
							return id;
						});
}

void
fill_arrays(Context &context, const GridSide &side)
{
	SideView rows = side.side.view();
	GjNorm norm = gj_space_norm(rows.format.metric);
	int dims = gj_space_dims(rows.format);
	int sort_axis = context.plan.grid.sort_axis;
	size_t width = image_width(context);
	bool doubles = has_double_images(context);
	Array<int> axis_list(context, context.plan.axes, dims);
	Array<double> centre_list(context, context.plan.centre, dims);
	const int *axes = axis_list;
	const double *centre = centre_list;
	double scale = context.plan.scale;
	double *along = side.along;
	void *images = side.images;
	float *lengths = side.lengths;

	for_each(context.stream, rows.count,
			 [=] __device__(uint32_t place)
			 {
				 GjPoint point = rows.point(rows.row_at[place]);
				 double sum = 0;

				 for (int i = 0; i < dims; i++)
				 {
					 double value = gj_image_at(gj_point_at(rows.format, &point, axes[i]),
												centre[axes[i]], scale, GJ_WIDE_LIMIT);

					 if (doubles)
						 static_cast<double *>(images)[place * width + i] = value;
					 else
						 static_cast<float *>(images)[place * width + i] = float(value);
					 sum = gj_norm_add(norm, sum, fabs(value));
				 }
				 lengths[place] = gj_float_above(gj_norm_finish(norm, sum));
				 if (sort_axis >= 0)
					 along[place] = gj_point_at(rows.format, &point, sort_axis);
			 });
}

Array<uint32_t>
find_cell_starts(Context &context, const GridSide &build)
{
	const uint64_t *cells = build.cells;

	return select_indexes(context, build.side.count(),
						  [=] __device__(uint32_t place)
						  { return place == 0 || cells[place] != cells[place - 1]; });
}

Array<uint64_t>
find_cell_ids(Context &context, const GridSide &build, const Array<uint32_t> &cell_starts)
{
	Array<uint64_t> cell_ids(context, cell_starts.size() - 1);
	const uint64_t *cells = build.cells;
	const uint32_t *starts = cell_starts;
	uint64_t *ids = cell_ids;

	for_each(context.stream, cell_ids.size(),
			 [=] __device__(uint32_t cell) { ids[cell] = cells[starts[cell]]; });
	return cell_ids;
}

} // namespace

GridSide::GridSide(Context &context, Side unsorted)
	: side(std::move(unsorted)), cells(sort_by_cell(context, side)),
	  along(context, context.plan.grid.sort_axis >= 0 ? side.count() : 0),
	  images(Array<char>::zeros(context,
								(size_t(side.count()) + GRID_UNROLL * WARP) * image_width(context) *
									(has_double_images(context) ? sizeof(double) : sizeof(float)))),
	  lengths(context, side.count())
{
	fill_arrays(context, *this);
}

Grid::Grid(Context &context, const Table &table)
	: build(context, Side(context, table)), cell_starts(find_cell_starts(context, build)),
	  cell_ids(find_cell_ids(context, build, cell_starts))
{
	gj_run_name_filter(context.run,
					   has_double_images(context) ? "float64 differences" : "float32 differences");
}

std::unique_ptr<Index>
make_grid_index(Context &context, const Table &build)
{
	return std::make_unique<Grid>(context, build);
}

} // namespace gj
