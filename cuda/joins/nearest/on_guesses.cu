/*
 * on_guesses.cu
 *		The k nearest by one pass of the scan, within guessed radii.
 *
 * Rounds offer a row about k pairs for each doubling of the build rows that it has met. For a large
 * k, a guess offers far fewer.
 */
#include "cuda/joins/nearest/guess.cuh"
#include "cuda/joins/nearest/nearest.cuh"

namespace gj
{
namespace
{

/* Publishes all rows but those that missed, which it returns. */
Array<uint32_t>
run_pass(Context &context, Filter &filter)
{
	Sample sample(filter.build().count(), context.join.k);
	Array<double> guesses = radii_from_sample(context, filter, sample);
	Heaps heaps(context, filter, uint32_t(context.join.k), sample.every * sample.rank);
	HeapsView view = heaps.view();
	const uint32_t *row_at = filter.probe().row_at;
	Radii eps = {context.join.eps, filter.probe().table->radii};

	GJ_CUDA(cudaMemcpyAsync(view.radii, guesses, guesses.size() * sizeof(double),
							cudaMemcpyDeviceToDevice, context.stream));
	heaps.gather();

	Array<uint32_t> selection = select_indexes(
		context, filter.probe().count(),
		[=] __device__(uint32_t place) { return has_missed(view, place, eps[row_at[place]]); });
	Array<uint32_t> missed(context, selection.size() - 1);
	const uint32_t *places = selection;
	uint32_t *rows = missed;

	for_each(context.stream, missed.size(),
			 [=] __device__(uint32_t index)
			 {
				 rows[index] = row_at[places[index]];
				 view.sizes[places[index]] = 0;
			 });
	heaps.publish_all();
	return missed;
}

} // namespace

/* A small group may have no tile in the sample. */
bool
suits_guesses(const Context &context)
{
	double rows = double(context.join.build.count);
	double k = double(context.join.k);
	Sample sample(uint32_t(rows), context.join.k);

	return !context.join.grouped && rows > 2 * k &&
		   2.0 * sample.every * sample.rank < k * log2(rows / (2 * k));
}

void
search_again(Context &context, const Index &index, const Table &table, Array<uint32_t> rows)
{
	if (rows.size() == 0)
		return;
	gj_run_advance(context.run, -double(rows.size()) / context.join.probe.count);
	nearest_on_tiles(context, *index.filter(context, Side(context, table, std::move(rows))));
}

void
nearest_on_guesses(Context &context, const Index &index, const Table &table, GjRowList rows)
{
	Array<uint32_t> missed = run_pass(context, *index.filter(context, Side(context, table, rows)));

	search_again(context, index, table, std::move(missed));
}

} // namespace gj
