/*
 * on_grid.cu
 *		The GPU's half of the hybrid kNN join.
 *
 * The grid is cut for one eps. A first pass counts each row's neighbours within it, which costs no
 * recheck. A row with fewer than k is in a sparse region, and is passed on at once. Any other gets
 * a radius that should hold a few more than k. If it turns out to hold fewer, that row is passed
 * on too.
 */
#include "cuda/joins/nearest/heaps.cuh"
#include "cuda/joins/nearest/nearest.cuh"

namespace gj
{
namespace
{

/* The radius of a row that has been passed on. */
constexpr double LEFT_OUT = -1;

/* If neighbours fall at random, a radius that should hold this many misses k once in 300 times. */
double
ample_count(int64_t k)
{
	return k + 3 * sqrt(k) + 3;
}

template <typename Test>
void
pass_on(Context &context, const Side &probe, HeapsView heaps, GjBacklog *backlog, Test test)
{
	Array<uint32_t> chosen = select_indexes(context, probe.count(), test);
	std::vector<uint32_t> rows(chosen.size() - 1);
	const uint32_t *row_at = probe.row_at;
	uint32_t *places = chosen;

	if (rows.empty())
		return;
	for_each(context.stream, rows.size(),
			 [=] __device__(uint32_t index)
			 {
				 heaps.sizes[places[index]] = 0;
				 heaps.radii[places[index]] = LEFT_OUT;
				 places[index] = row_at[places[index]];
			 });
	GJ_CUDA(cudaMemcpyAsync(rows.data(), places, rows.size() * sizeof(uint32_t),
							cudaMemcpyDeviceToHost, context.stream));
	context.stream.wait();

	/* Whoever takes them will count them as done again. */
	gj_run_advance(context.run, -double(rows.size()) / double(context.join.probe.count));
	gj_backlog_pass(backlog, rows.data(), rows.size());
}

} // namespace

void
nearest_on_grid(Context &context, Filter &filter, GjBacklog *backlog)
{
	double ample = ample_count(context.join.k);
	double cell_eps = context.plan.eps;
	double join_eps = context.join.eps;
	double exponent = 1.0 / context.join.format.dims;
	Heaps heaps(context, filter, uint32_t(context.join.k), ample);
	HeapsView view = heaps.view();
	Array<uint32_t> counts = heaps.count_within(cell_eps);
	const uint32_t *count = counts;

	for_each(context.stream, counts.size(),
			 [=] __device__(uint32_t place)
			 {
				 view.radii[place] = count[place] > ample
										 ? cell_eps * pow(ample / count[place], exponent)
										 : cell_eps;
			 });

	/* A row that is searched as far as the join's own eps is finished, however few it finds. */
	if (cell_eps < join_eps)
		pass_on(context, filter.probe(), view, backlog,
				[=] __device__(uint32_t place) { return count[place] < view.k; });
	heaps.gather();
	pass_on(context, filter.probe(), view, backlog,
			[=] __device__(uint32_t place)
			{
				return view.sizes[place] < view.k && view.radii[place] != LEFT_OUT &&
					   view.radii[place] < join_eps;
			});
	heaps.publish_all();
}

} // namespace gj
