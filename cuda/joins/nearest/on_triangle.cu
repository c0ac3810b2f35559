/*
 * on_triangle.cu
 *		The k nearest of a self-join by the scan, in little more than half of its products.
 *
 * A pair matters if it is within the radius of either row, but a filter knows only the probe row's.
 * So the rows are sorted by radius, largest first, and each meets only those after it, whose radii
 * are within its own.
 *
 * That goes in stages. The rows in front have then met all others, and are returned while the next
 * stage runs. The rest are sorted again, by radii that have shrunk.
 *
 * The first radii are the guesses of guess.cuh.
 */
#include "cuda/joins/nearest/guess.cuh"
#include "cuda/joins/nearest/heaps.cuh"
#include "cuda/joins/nearest/nearest.cuh"
#include "cuda/tiles/directory.cuh"

namespace gj
{
namespace
{

constexpr uint32_t MOST_STAGES = 8;
constexpr int64_t LEAST_STAGE_BATCHES = 2;

/* The heaps and radii that are kept from one stage to the next, by row number. */
struct Standings
{
	Neighbor *neighbors;
	uint32_t *sizes; /* or MISSED */
	double *radii;
};

constexpr uint32_t MISSED = UINT32_MAX;

Array<double>
guess_radii(Context &context, const Index &index, Sample sample)
{
	std::unique_ptr<Filter> filter = index.filter(context, std::nullopt);
	Array<double> by_place = radii_from_sample(context, *filter, sample);
	Array<double> by_row(context, by_place.size());
	const uint32_t *row_at = filter->probe().row_at;
	const double *from = by_place;
	double *to = by_row;

	for_each(context.stream, by_row.size(),
			 [=] __device__(uint32_t place) { to[row_at[place]] = from[place]; });
	return by_row;
}

Array<uint32_t>
copy_of(Context &context, const uint32_t *rows, size_t count)
{
	Array<uint32_t> copy(context, count);
	uint32_t *to = copy;

	for_each(context.stream, count, [=] __device__(uint32_t index) { to[index] = rows[index]; });
	return copy;
}

Side
widest_first(Context &context, Side side, const double *radii)
{
	side.sort_by(context, 64,
				 [=] __device__(const SideView &, uint32_t, uint32_t row)
				 { return ~sortable(radii[row]); });
	side.arranged = true;
	return side;
}

void
resume(Context &context, HeapsView heaps, uint32_t places, Standings standings)
{
	for_each(context.stream, places,
			 [=] __device__(uint32_t place)
			 {
				 heaps.sizes[place] = standings.sizes[heaps.row_at[place]];
				 heaps.radii[place] = standings.radii[heaps.row_at[place]];
			 });
}

/* Saves a stage's heaps. A front row whose guess was too small is marked MISSED. */
void
take_stock(Context &context, HeapsView heaps, const Side &side, uint32_t front, Standings standings)
{
	Radii eps = {context.join.eps, side.table->radii};

	for_each(context.stream, side.count(),
			 [=] __device__(uint32_t place)
			 {
				 uint32_t row = heaps.row_at[place];
				 bool missed = place < front && has_missed(heaps, place, eps[row]);

				 standings.sizes[row] = missed ? MISSED : heaps.sizes[place];
				 standings.radii[row] = heaps.radii[place];
				 if (missed)
					 heaps.sizes[place] = 0;
			 });
}

/* Finishes at most `most` of the rows, those with the largest radii, and returns the others. */
Array<uint32_t>
run_stage(Context &context, Side rows, uint32_t most, Standings standings, double pairs_per_row)
{
	std::unique_ptr<Index> index =
		make_tile_index(context, widest_first(context, std::move(rows), standings.radii));
	std::unique_ptr<Filter> filter = index->filter(context, std::nullopt);
	const Side &side = filter->probe();
	uint32_t front = std::min(most, side.count());
	Array<uint32_t> rest = copy_of(context, side.row_at + front, side.count() - front);
	Heaps heaps(context, *filter, standings.neighbors, pairs_per_row);

	resume(context, heaps.view(), side.count(), standings);
	heaps.gather_both_ways(front);
	take_stock(context, heaps.view(), side, front, standings);
	heaps.publish_first(front);
	return rest;
}

uint32_t
rows_per_stage(const Context &context, uint32_t rows)
{
	int64_t least = LEAST_STAGE_BATCHES * gj_run_batch_rows(context.run) / context.join.k;

	return round_up(std::max(ceil_div(rows, MOST_STAGES), uint32_t(least)), SWEEP_ROWS);
}

/* Publishes all rows but those that missed, which it returns. */
Array<uint32_t>
run_stages(Context &context, const Index &index, const Table &table)
{
	Sample sample(table.largest_group, context.join.k);
	Array<double> radii = guess_radii(context, index, sample);
	Array<Neighbor> neighbors(context, table.count * context.join.k);
	auto sizes = Array<uint32_t>::zeros(context, table.count);
	const uint32_t *size = sizes;

	for (Array<uint32_t> rows = count_up(context, table.count); rows.size() > 0;)
		rows = run_stage(context, Side(context, table, std::move(rows)),
						 rows_per_stage(context, table.count), {neighbors, sizes, radii},
						 sample.every * sample.rank / 2.0);

	Array<uint32_t> missed = select_indexes(
		context, table.count, [=] __device__(uint32_t row) { return size[row] == MISSED; });

	return copy_of(context, missed, missed.size() - 1);
}

} // namespace

bool
suits_triangle(const Context &context, const Table &table)
{
	return gj_join_is_mutual(&context.join) &&
		   table.largest_group >= DENSEST_SAMPLE * std::max<int64_t>(2 * context.join.k, TILE_ROWS);
}

void
nearest_on_triangle(Context &context, const Index &index, const Table &table)
{
	search_again(context, index, table, run_stages(context, index, table));
}

} // namespace gj
