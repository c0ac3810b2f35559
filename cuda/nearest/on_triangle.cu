/*
 * on_triangle.cu
 *		The k nearest of a self-join by the scan, in little more than half of its products.
 *
 * A pair matters if it is within the radius of either row, but a filter knows only the probe row's.
 * So a sample of the tiles first gives every row a radius, and the rows are sorted by it, largest
 * first. Each row then meets only those after it, whose radii are within its own.
 */
#include "cuda/nearest/heaps.cuh"
#include "cuda/nearest/nearest.cuh"
#include "cuda/tiles/directory.cuh"

namespace gj
{
namespace
{

/*
 * The sample is one tile in every so many. The sparser it is, the less it costs, but the more pairs
 * its radii let through: k / 2 a row for each of those tiles.
 */
constexpr uint32_t DENSE_SAMPLE = 4;
constexpr uint32_t SPARSE_SAMPLE = 16;
constexpr int64_t ROWS_PER_NEIGHBOR_FOR_SPARSE = 32 << 10;

Array<double>
radii_by_row(Context &context, Filter &filter, uint32_t every)
{
	Array<double> by_place = radii_from_sample(context, filter, every);
	Array<double> by_row(context, by_place.size());
	const uint32_t *row_at = filter.probe().row_at;
	const double *from = by_place;
	double *to = by_row;

	for_each(context.stream, by_row.size(),
			 [=] __device__(uint32_t place) { to[row_at[place]] = from[place]; });
	return by_row;
}

Side
widest_first(Context &context, const Table &table, const double *radii)
{
	Side side(context, table);

	side.sort_by(context, 64,
				 [=] __device__(const SideView &, uint32_t, uint32_t row)
				 { return ~sortable(radii[row]); });
	side.arranged = true;
	return side;
}

void
set_radii(Context &context, const Side &side, HeapsView heaps, const double *by_row)
{
	const uint32_t *row_at = side.row_at;

	for_each(context.stream, side.count(),
			 [=] __device__(uint32_t place) { heaps.radii[place] = by_row[row_at[place]]; });
}

} // namespace

bool
suits_triangle(const Context &context, const Table &table)
{
	return context.plan.method == GJ_METHOD_SCAN && gj_join_is_mutual(&context.join) &&
		   table.largest_group >= DENSE_SAMPLE * std::max<int64_t>(2 * context.join.k, TILE_ROWS);
}

void
nearest_on_triangle(Context &context, const Index &index)
{
	std::unique_ptr<Filter> sampler = index.filter(context, std::nullopt);
	const Table &table = *sampler->build().table;
	uint32_t every = table.largest_group >= ROWS_PER_NEIGHBOR_FOR_SPARSE * context.join.k
						 ? SPARSE_SAMPLE
						 : DENSE_SAMPLE;
	Array<double> radii = radii_by_row(context, *sampler, every);

	sampler.reset();

	/* The sample's pairs are met again. */
	gj_run_advance(context.run, -1.0 / every);

	std::unique_ptr<Index> sorted = make_tile_index(context, widest_first(context, table, radii));
	std::unique_ptr<Filter> filter = sorted->filter(context, std::nullopt);
	Heaps heaps(context, *filter, every / 2.0 * double(context.join.k), 2);

	set_radii(context, filter->probe(), heaps.view(), radii);
	heaps.gather_both_ways();
	heaps.publish_all();
}

} // namespace gj
