/*
 * resident.cu
 *		Implements engine/gpu/gpu.h's resident rows: how many the GPU holds, and for how long.
 */
#include <optional>
#include <vector>

#include "cuda/resident/search.cuh"
#include "cuda/runtime/spare.cuh"

using namespace gj;

/* Rows that found no room, or had to give it up, do not ask again for this long. */
constexpr double PATIENCE_SECONDS = 5;

/* Room is taken for one more row in so many, as more room means another upload of all. */
constexpr size_t ROWS_PER_SPARE_ROW = 8;
constexpr size_t LEAST_SPARE_ROWS = 256;

constexpr int64_t CENTRE_SAMPLE = 255;

/* The median of a sample, axis by axis. Products need none, since it would change them. */
static std::vector<double>
find_centre(const GjJoin &join)
{
	std::vector<double> centre(join.format.dims);
	std::vector<GjPoint> sample(std::min(join.build.count, CENTRE_SAMPLE));
	std::vector<double> values(sample.size());

	if (gj_space_norm(join.format.metric) != GJ_NORM_L2)
		return centre;
	for (size_t i = 0; i < sample.size(); i++)
		sample[i] = gj_point(
			join.format,
			gj_record_position(false, gj_rows_record(&join.build, join.stride,
													 i * join.build.count / sample.size())));
	for (int axis = 0; axis < join.format.dims; axis++)
	{
		for (size_t i = 0; i < sample.size(); i++)
			values[i] = gj_point_at(join.format, &sample[i], axis);
		std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
		centre[axis] = values[values.size() / 2];
	}
	return centre;
}

/* What the resident rows have for one metric. */
struct MetricCodes
{
	MetricCodes(Share &share, const GjJoin &join, size_t capacity)
		: centre(share, find_centre(join).data(), join.format.dims),
		  codes(share, join.format, capacity)
	{
	}

	Array<double> centre;
	Codes codes;
};

struct GjGpuResident
{
	explicit GjGpuResident(GjRun *run) : share(run, 0, used), spare([this] { give_up(); })
	{
		share.takes_spare = false;
	}

	int64_t search(const GjJoin &join, size_t limit, GjCacheMatch *nearest)
	{
		bool may_grow = size_t(join.build.count) > capacity && gj_now() >= not_before;
		size_t wanted = may_grow ? find_room(join, limit) : 0;
		bool keeps_codes = (coded >> join.format.metric & 1) != 0 ||
						   Spare::total_bytes() + capacity * Codes::row_bytes(join.format) <=
							   within_reach(join, limit);
		std::lock_guard<std::mutex> guard(spare.in_use);

		spare.last_used = gj_now();
		if (wanted > 0 || !keeps_codes)
			drop_codes();
		if (wanted > 0)
			positions.emplace(share, join.format, capacity = wanted);
		if (!positions)
			return 0;
		upload(join);
		if (join.probe.count > 0)
			search_with_codes(join, nearest);
		spare.bytes = size_t(used);
		return positions->count;
	}

	std::atomic<size_t> used{0};
	Share share;
	std::optional<Positions> positions;
	std::optional<MetricCodes> by_metric[GJ_METRIC_COUNT];

	/* These may be read without spare.in_use. */
	std::atomic<size_t> capacity{0};
	std::atomic<uint32_t> coded{0}; /* a bit for each entry of by_metric */
	std::atomic<double> not_before{0};

	Spare spare; /* the last, so that nobody calls give_up() while the others go */

  private:
	void drop_codes()
	{
		for (std::optional<MetricCodes> &codes : by_metric)
			codes.reset();
		coded = 0;
	}

	void give_up()
	{
		drop_codes();
		positions.reset();
		capacity = spare.bytes = 0;
		not_before = gj_now() + PATIENCE_SECONDS;
		GJ_WATCHED(cudaStreamSynchronize(share.stream));
	}

	/* The bytes that all resident rows together can have, with room left for a search. */
	static size_t within_reach(const GjJoin &join, size_t limit)
	{
		size_t available = free_memory() / 8 * 7;

		return std::min(limit, available - std::min(available, search_bytes(join.build.count)));
	}

	/* The rows to take room for, with the codes of one metric; or 0. Others may have to make it. */
	size_t find_room(const GjJoin &join, size_t limit)
	{
		size_t count = join.build.count;
		GjFormat widest = {gj_metric_on_bits(join.format.metric) ? join.format.metric
																 : GJ_METRIC_L2,
						   join.format.element, join.format.dims};
		size_t row_bytes = Positions::row_bytes(widest) + Codes::row_bytes(widest);
		size_t room = within_reach(join, limit);
		size_t own_room =
			join.device_memory_limit > 0 ? std::min<size_t>(room, join.device_memory_limit) : room;
		size_t wanted = std::min(count + std::max(count / ROWS_PER_SPARE_ROW, LEAST_SPARE_ROWS),
								 own_room / row_bytes);

		if (wanted < count)
			not_before = gj_now() + PATIENCE_SECONDS;
		if (wanted < std::min(count, capacity + capacity / ROWS_PER_SPARE_ROW + 1))
			return 0;
		while (Spare::total_bytes() + wanted * row_bytes > room + spare.bytes &&
			   Spare::take_oldest(&spare))
			;
		return wanted;
	}

	void upload(const GjJoin &join)
	{
		int64_t end = std::min<int64_t>(join.build.count, capacity);

		for (int64_t row; (row = positions->count) < end;)
		{
			const GjChunk &chunk = join.build.chunks[gj_rows_chunk(&join.build, row)];

			share.stop_if_asked();
			positions->append(share, gj_rows_record(&join.build, join.stride, row), join.stride,
							  std::min(chunk.first + chunk.count, end) - row);
		}
	}

	void search_with_codes(const GjJoin &join, GjCacheMatch *nearest)
	{
		std::optional<MetricCodes> &own = by_metric[join.format.metric];

		if (!own)
			own.emplace(share, join, capacity);
		coded |= 1u << join.format.metric;
		search_rows(share, own->codes.complete(share, *positions, own->centre), own->centre, join,
					nearest);
	}
};

GjGpuResident *
gj_gpu_resident_create(GjRun *run)
{
	GjGpuResident *resident = nullptr;

	gj_gpu_select(0);
	guarded(run, [&] { resident = new GjGpuResident(run); });
	return resident;
}

int64_t
gj_gpu_resident_search(GjGpuResident *resident, const GjJoin *join, int64_t limit,
					   GjCacheMatch *nearest)
{
	int64_t searched = 0;

	gj_gpu_select(0);
	guarded(resident->share.run,
			[&]
			{
				use_device();
				searched = resident->search(*join, limit, nearest);
			});
	return searched;
}

int64_t
gj_gpu_resident_bytes(const GjGpuResident *resident)
{
	return resident != nullptr ? int64_t(resident->spare.bytes) : 0;
}

void
gj_gpu_resident_free(GjGpuResident *resident)
{
	if (resident == nullptr)
		return;
	gj_gpu_select(0);
	guarded(resident->share.run, use_device);
	delete resident;
}
