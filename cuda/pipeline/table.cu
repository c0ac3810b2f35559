/*
 * table.cu
 *		Uploads the rows of a join, checks them, and ranks their groups.
 *
 * No backend sends an unusable position. But the kernels could fault on one, which would fail the
 * joins of all sessions, and here it costs next to nothing to look.
 */
#include "cuda/pipeline/table.cuh"

#include "cuda/pipeline/early_upload.cuh"

namespace gj
{
namespace
{

constexpr size_t WORD = sizeof(int64_t);
constexpr uint32_t BAND_WORDS = sizeof(GjBand) / WORD;

/* Where each word of a record goes. */
struct Columns
{
	uint32_t record_words;
	uint32_t first_position_word;
	uint32_t position_words;
	uint32_t band_word;
	uint32_t key_word;
	uint32_t sure_word;
	size_t position_stride;
	int64_t *ids;
	int64_t *codes;
	int64_t *positions;
	int64_t *bands; /* or null */
	int64_t *keys;
	int64_t *sure_radii;
	int64_t *radii;

	__device__ int64_t &at(size_t row, uint32_t word) const
	{
		if (word < first_position_word)
			return (word == 0 ? ids : codes)[row];
		if (word < first_position_word + position_words)
			return positions[row * position_stride + word - first_position_word];
		if (bands != nullptr && word - band_word < BAND_WORDS)
			return bands[row * BAND_WORDS + (word - band_word)];
		return (word == key_word ? keys : word == sure_word ? sure_radii : radii)[row];
	}
};

/* Tells whether any of the coordinates in a word has every bit of its exponent set. */
struct Exponents
{
	uint64_t bits;

	explicit Exponents(GjElement element)
		: bits(element == GJ_ELEMENT_F64   ? 0x7ff0000000000000
			   : element == GJ_ELEMENT_F32 ? 0x7f8000007f800000
			   : element == GJ_ELEMENT_F16 ? 0x7c007c007c007c00
										   : 0)
	{
	}

	/* Adding one to such an exponent carries into the sign. */
	__device__ bool any_full(uint64_t word) const
	{
		return (((word & bits) + (bits & ~(bits << 1))) & ~bits) != 0;
	}
};

/* Uploads records as columns, which aligns positions for wide loads. Returns the group codes. */
Array<uint64_t>
upload_rows(Context &context, const GjRows &rows, Table &table, uint32_t *unusable)
{
	const GjJoin &join = context.join;
	size_t position_bytes = gj_position_bytes(join.format.element, join.format.dims);
	Array<int64_t> staging(context,
						   std::min<size_t>(rows.count * join.stride, GJ_BUFFER_BYTES) / WORD);
	Array<uint64_t> codes(context, join.grouped ? rows.count : 0);

	table.count = rows.count;
	table.stride = round_up<size_t>(position_bytes, 16);
	table.positions = Array<char>(context, rows.count * table.stride);
	table.ids = Array<int64_t>(context, rows.count);
	table.bands = Array<GjBand>(context, join.band_offset != 0 ? rows.count : 0);
	table.keys = Array<int64_t>(context, join.key_offset != 0 ? rows.count : 0);
	table.sure_radii = Array<double>(context, join.sure_offset != 0 ? rows.count : 0);
	table.radii = Array<double>(context, join.radius_offset != 0 ? rows.count : 0);

	EarlyCopies early(context);
	Exponents exponents(join.format.element);
	Columns columns = {uint32_t(join.stride / WORD),
					   uint32_t(gj_position_offset(join.grouped) / WORD),
					   uint32_t(position_bytes / WORD),
					   uint32_t(join.band_offset / WORD),
					   uint32_t(join.key_offset / WORD),
					   uint32_t(join.sure_offset / WORD),
					   table.stride / WORD,
					   table.ids,
					   reinterpret_cast<int64_t *>(codes.data()),
					   reinterpret_cast<int64_t *>(table.positions.data()),
					   reinterpret_cast<int64_t *>(table.bands.data()),
					   table.keys,
					   reinterpret_cast<int64_t *>(table.sure_radii.data()),
					   reinterpret_cast<int64_t *>(table.radii.data())};

	for (const GjChunk *chunk = rows.chunks; chunk < rows.chunks + rows.chunk_count; chunk++)
	{
		size_t first = chunk->first;
		const GjBuffer *buffer = chunk->buffer;
		auto positions = reinterpret_cast<const int64_t *>(early.of(*chunk));
		const int64_t *others = staging;

		context.stop_if_asked();
		if (positions != nullptr)
			others = reinterpret_cast<const int64_t *>(buffer->mapped +
													   (chunk->records - buffer->memory));
		else
		{
			positions = staging;
			gj_gpu_pin(chunk->buffer);
			GJ_CUDA(cudaMemcpyAsync(staging, chunk->records, chunk->count * join.stride,
									cudaMemcpyHostToDevice, context.stream));
		}
		for_each(context.stream, size_t(chunk->count) * columns.record_words,
				 [=] __device__(uint32_t index)
				 {
					 uint32_t word = index % columns.record_words;
					 bool of_position = word - columns.first_position_word < columns.position_words;
					 int64_t value = (of_position ? positions : others)[index];

					 columns.at(first + index / columns.record_words, word) = value;
					 if (of_position && exponents.any_full(value))
						 atomicOr(unusable, 1u);
				 });
	}
	return codes;
}

void
measure_lengths(Context &context, Table &table)
{
	GjFormat format = context.join.format;
	const char *positions = table.positions;
	size_t stride = table.stride;

	table.lengths =
		Array<GjLength>(context, gj_metric_is(format.metric, GJ_BY_DIRECTION) ? table.count : 0);

	GjLength *lengths = table.lengths;

	for_each(context.stream, table.lengths.size(),
			 [=] __device__(uint32_t row)
			 {
				 lengths[row] = gj_length(format.element, format.dims,
										  __builtin_assume_aligned(positions + row * stride, 16));
			 });
}

/* Sets *unusable for a latitude out of range, a zero vector under cosine, or a NaN radius. */
void
check_rows(Context &context, const Table &table, uint32_t *unusable)
{
	GjFormat format = context.join.format;
	bool on_globe = gj_metric_on_globe(format.metric);
	const char *positions = table.positions;
	size_t stride = table.stride;
	const GjLength *lengths = table.lengths;
	const double *radii = table.radii;

	for_each(context.stream, on_globe || lengths != nullptr || radii != nullptr ? table.count : 0,
			 [=] __device__(uint32_t row)
			 {
				 if ((on_globe &&
					  fabs(gj_coordinate(format.element, positions + row * stride, 1)) > 90) ||
					 (lengths != nullptr && lengths[row].squared == 0) ||
					 (radii != nullptr && radii[row] != radii[row]))
					 atomicOr(unusable, 1u);
			 });
}

/* Uploads and checks rows, and returns their group codes. An unusable row fails the run. */
Array<uint64_t>
load_rows(Context &context, const GjRows &rows, Table &table)
{
	auto flag = Array<uint32_t>::zeros(context, 1);
	uint32_t *unusable = flag;
	Array<uint64_t> codes = upload_rows(context, rows, table, unusable);

	measure_lengths(context, table);
	check_rows(context, table, unusable);
	if (context.stream.read(unusable) != 0)
	{
		gj_run_fail(context.run, GJ_ERROR_PROTOCOL, "A position or a radius is not usable.");
		throw Stopped();
	}
	return codes;
}

/* A group's rank is where it begins among the build's sorted codes, or their count if nowhere. */
Array<uint32_t>
rank_groups(Context &context, const Array<uint64_t> &codes, const Array<uint64_t> &sorted_codes)
{
	Array<uint32_t> ranks(context, codes.size());
	const uint64_t *code = codes;
	const uint64_t *sorted = sorted_codes;
	uint32_t count = sorted_codes.size();
	uint32_t *rank = ranks;

	for_each(context.stream, codes.size(),
			 [=] __device__(uint32_t row)
			 {
				 uint32_t at = partition_point(
					 0, count, [&](uint32_t index) { return sorted[index] < code[row]; });

				 rank[row] = at < count && sorted[at] == code[row] ? at : count;
			 });
	return ranks;
}

Array<uint64_t>
sorted_copy(Context &context, const Array<uint64_t> &codes)
{
	Array<uint64_t> sorted(context, codes.size());
	Array<uint32_t> rows = count_up(context, codes.size());

	GJ_CUDA(cudaMemcpyAsync(sorted, codes, codes.size() * sizeof(uint64_t),
							cudaMemcpyDeviceToDevice, context.stream));
	sort_pairs(context, sorted, rows, 64);
	return sorted;
}

uint32_t
longest_run(Context &context, const Array<uint64_t> &sorted_codes)
{
	auto result = Array<uint32_t>::zeros(context, 1);
	const uint64_t *sorted = sorted_codes;
	uint32_t *longest = result;

	for_each(context.stream, sorted_codes.size(),
			 [=] __device__(uint32_t last)
			 {
				 uint32_t first = partition_point(
					 0, last, [&](uint32_t index) { return sorted[index] < sorted[last]; });

				 atomicMax(longest, last - first + 1);
			 });
	return context.stream.read(longest);
}

} // namespace

Table::Table(Context &context)
{
	Array<uint64_t> codes = load_rows(context, context.join.build, *this);

	largest_group = count;
	if (context.join.grouped)
	{
		sorted_group_codes = sorted_copy(context, codes);
		groups = rank_groups(context, codes, sorted_group_codes);
		largest_group = longest_run(context, sorted_group_codes);
	}
}

Table::Table(Context &context, const Table &build) : largest_group(0)
{
	Array<uint64_t> codes = load_rows(context, context.join.probe, *this);

	groups = rank_groups(context, codes, build.sorted_group_codes);
}

} // namespace gj
