/*
 * heaps.cu
 *		Keeps the best k of each probe row.
 *
 * The recheck links each pair within its row's radius into a list for that row, which takes one
 * atomic and cannot overflow. One thread a row then empties the list into the heap.
 */
#include "cuda/joins/nearest/heaps.cuh"

#include "cuda/joins/nearest/nearest.cuh"
#include "cuda/joins/within.cuh"
#include "cuda/pipeline/recheck.cuh"

namespace gj
{
namespace
{

/* Heaps may hold so many neighbours, or as many as take the room of the build's records. */
constexpr size_t USUAL_NEIGHBORS = 32 << 20;
constexpr size_t MAX_NEIGHBORS = size_t(1) << 31;

constexpr size_t PUBLISHED_AT_ONCE = 2 << 20;

/* What a probe row needs beside its heap and its image, roughly. */
constexpr size_t ROW_BYTES = 128;

/* An offer's number is one more than its index, so that 0 ends a list. */
struct alignas(16) Offer
{
	double distance;
	uint32_t build_row;
	uint32_t next;
};

struct OfferSink
{
	Offer *offers;
	uint32_t *newest;

	__device__ void add(uint32_t index, uint32_t place, double distance, uint32_t row) const
	{
		offers[index] = {distance, row, atomicExch(&newest[place], index + 1)};
	}

	__device__ void operator()(const Pairing &, const Verdict &verdict) const
	{
		if (verdict.found)
			add(verdict.index, verdict.places.probe, verdict.distance, verdict.build_row);
	}
};

/* Offers a pair to each of its rows whose radius holds it. The recheck applies no eps itself. */
struct BothWaysSink
{
	OfferSink lists;
	const double *radii;

	__device__ void operator()(const Pairing &, const Verdict &verdict) const
	{
		Candidate places = verdict.places;

		if (verdict.found && verdict.distance <= radii[places.probe])
			lists.add(2 * verdict.index, places.probe, verdict.distance, verdict.build_row);
		if (verdict.found && verdict.distance <= radii[places.build])
			lists.add(2 * verdict.index + 1, places.build, verdict.distance, verdict.probe_row);
	}
};

void
take_offers(const Stream &stream, HeapsView heaps, uint32_t places, OfferSink lists,
			const int64_t *build_ids)
{
	for_each(stream, places,
			 [=] __device__(uint32_t place)
			 {
				 uint32_t number = lists.newest[place];

				 if (number == 0)
					 return;

				 Neighbor *heap = heaps.heap(place);
				 uint32_t size = heaps.sizes[place];

				 while (number != 0)
				 {
					 Offer offer = lists.offers[number - 1];

					 number = offer.next;
					 if (size == heaps.k && offer.distance > heap[0].distance)
						 continue;

					 Neighbor entry = {offer.distance, build_ids[offer.build_row]};

					 if (size < heaps.k)
						 push(heap, size++, entry);
					 else if (ranks_before(entry, heap[0]))
						 replace_top(heap, size, entry);
				 }
				 lists.newest[place] = 0;
				 heaps.sizes[place] = size;
				 if (size == heaps.k)
					 heaps.radii[place] = heap[0].distance;
			 });
}

void
sort_heaps(const Stream &stream, HeapsView heaps, uint32_t places)
{
	for_each(stream, places,
			 [=] __device__(uint32_t place) { sort_heap(heaps.heap(place), heaps.sizes[place]); });
}

/* Writes count results from number first on. heaps.sizes must hold each row's first number. */
void
write_results(const Stream &stream, HeapsView heaps, SideView probe, size_t first, size_t count,
			  GjNeighbor *results)
{
	for_each(stream, count,
			 [=] __device__(uint32_t index)
			 {
				 uint32_t number = first + index;
				 uint32_t place = partition_point(
					 0, probe.count, [&](uint32_t at) { return heaps.sizes[at + 1] <= number; });
				 uint32_t before = number - heaps.sizes[place];
				 Neighbor neighbor = heaps.heap(place)[before];

				 results[index] = {{probe.ids[probe.row_at[place]], neighbor.id, neighbor.distance},
								   int64_t(before) + 1};
			 });
}

} // namespace

int64_t
nearest_rows_at_once(const Context &context)
{
	size_t k = context.join.k;
	size_t row_bytes = k * sizeof(Neighbor) + ROW_BYTES + context.join.format.dims * sizeof(double);
	size_t neighbors =
		std::clamp<size_t>(context.join.build.count * context.join.stride / sizeof(Neighbor),
						   USUAL_NEIGHBORS, MAX_NEIGHBORS);

	return std::max<size_t>(std::min(neighbors / k, context.room() / 4 / row_bytes), 1);
}

Heaps::Heaps(Context &context, Filter &filter, uint32_t k, Neighbor *by_row, double pairs_per_row)
	: context(context), filter(filter), k(k), by_row(by_row),
	  by_place(context, by_row != nullptr ? 0 : size_t(filter.probe().count()) * k),
	  sizes(Array<uint32_t>::zeros(context, filter.probe().count() + size_t(1))),
	  radii(radii_by_place(context, filter.probe())),
	  newest_offers(Array<uint32_t>::zeros(context, filter.probe().count())),
	  pipeline(context, filter, pairs_per_row * filter.probe().count(),
			   (by_row != nullptr ? 2 : 1) * sizeof(Offer))
{
}

Heaps::Heaps(Context &context, Filter &filter, uint32_t k, double pairs_per_row)
	: Heaps(context, filter, k, nullptr, pairs_per_row)
{
}

Heaps::Heaps(Context &context, Filter &filter, Neighbor *by_row, double pairs_per_row)
	: Heaps(context, filter, uint32_t(context.join.k), by_row, pairs_per_row)
{
}

void
Heaps::gather(uint32_t every, uint32_t except)
{
	Pairing pairing(filter, context.join.relation);
	Radii eps = {0, radii};

	pipeline.run({eps, Sure::PASS_ON, every, except}, nullptr,
				 [&](const Stream &stream, Findings findings, void *offers)
				 {
					 OfferSink lists = {static_cast<Offer *>(offers), newest_offers};

					 recheck<OfferSink>(context, stream, {pairing, findings, eps, false, lists});
					 take_offers(stream, view(), pairing.probe.count, lists, pairing.build.ids);
				 });
}

/* The filter keeps to the radii with which the pass began, of which a probe row's is the larger. */
void
Heaps::gather_both_ways(uint32_t front)
{
	Pairing pairing(filter, context.join.relation);
	Pass pass = {{0, radii}};

	pass.triangle = true;
	pass.front = front;
	pipeline.run(pass, nullptr,
				 [&](const Stream &stream, Findings findings, void *offers)
				 {
					 OfferSink lists = {static_cast<Offer *>(offers), newest_offers};

					 recheck<BothWaysSink>(
						 context, stream,
						 {pairing, findings, {INFINITY, nullptr}, true, {lists, radii}});
					 take_offers(stream, view(), pairing.probe.count, lists, pairing.build.ids);
				 });
}

Array<uint32_t>
Heaps::count_within(double eps)
{
	auto counts = Array<uint32_t>::zeros(context, filter.probe().count());

	pipeline.run({{eps, nullptr}, Sure::COUNT_ALONE}, counts, {});
	return counts;
}

void
Heaps::publish_first(uint32_t places)
{
	SideView probe = filter.probe().view();

	probe.count = places;
	sort_heaps(context.stream, view(), places);
	exclusive_sum(context, sizes, places + size_t(1));

	/* Rows that have all k are not cut apart. */
	size_t total = context.stream.read(sizes + places);
	size_t most = std::min(PUBLISHED_AT_ONCE, context.room() / 2 / sizeof(GjNeighbor) + 1);
	Array<GjNeighbor> results(context, std::min(total, most > k ? most - most % k : most));

	for (size_t first = 0; first < total; first += results.size())
	{
		size_t count = std::min(total - first, results.size());

		write_results(context.stream, view(), probe, first, count, results);
		gj_run_count(context.run, 0, 0, count);
		publish(context, context.stream, results, count);
	}
}

} // namespace gj
