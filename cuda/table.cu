/*
 * table.cu
 *		Uploads the rows of a join, and ranks their groups.
 */
#include "cuda/table.cuh"

#include "cuda/primitives.cuh"

namespace gj
{

/* Splits each chunk's records into columns, so that positions are aligned for wide loads. */
static Table
upload_rows(Context &context, const GjRows &rows, int64_t *codes)
{
	const GjJoin &join = context.join;
	uint32_t record_words = join.stride / sizeof(int64_t);
	uint32_t key_words = gj_position_offset(join.grouped) / sizeof(int64_t);
	size_t position_words = round_up(record_words - key_words, 2u);
	Array<int64_t> staging(
		context, std::min<size_t>(rows.count * record_words, GJ_BUFFER_BYTES / sizeof(int64_t)));
	Table table = {};

	table.shape = join.shape;
	table.stride = position_words * sizeof(int64_t);
	table.positions = Array<char>(context, rows.count * table.stride);
	table.ids = Array<int64_t>(context, rows.count);

	const int64_t *records = staging;
	int64_t *positions = reinterpret_cast<int64_t *>(table.positions.data());
	int64_t *ids = table.ids;

	for (const GjChunk *chunk = rows.chunks; chunk < rows.chunks + rows.chunk_count; chunk++)
	{
		size_t first = chunk->first;

		context.stop_if_asked();
		gj_gpu_pin(chunk->buffer);
		GJ_CUDA(cudaMemcpyAsync(staging, chunk->buffer->memory, chunk->count * join.stride,
								cudaMemcpyHostToDevice, context.stream));
		for_each(context.stream, size_t(chunk->count) * record_words,
				 [=] __device__(uint32_t index)
				 {
					 size_t row = first + index / record_words;
					 uint32_t word = index % record_words;

					 if (word >= key_words)
						 positions[row * position_words + word - key_words] = records[index];
					 else
						 (word == 0 ? ids : codes)[row] = records[index];
				 });
	}
	return table;
}

static void
measure_lengths(Context &context, Table &table)
{
	TableView view = table.view();

	table.lengths = Array<GjLength>(context, view.count);

	GjLength *lengths = table.lengths;

	for_each(context.stream, view.count,
			 [=] __device__(uint32_t row) {
				 lengths[row] = gj_length(view.shape.element, view.shape.dims, view.position(row));
			 });
}

/* A group's rank is where it begins among the build's sorted codes, or their count if nowhere. */
static Array<uint32_t>
rank_groups(Context &context, const Array<int64_t> &codes, const Array<uint64_t> &sorted_codes)
{
	Array<uint32_t> ranks(context, codes.size());
	const int64_t *code = codes;
	const uint64_t *sorted = sorted_codes;
	uint32_t count = sorted_codes.size();
	uint32_t *rank = ranks;

	for_each(context.stream, codes.size(),
			 [=] __device__(uint32_t row)
			 {
				 uint64_t wanted = code[row];
				 uint32_t at = partition_point(
					 0, count, [&](uint32_t index) { return sorted[index] < wanted; });

				 rank[row] = at < count && sorted[at] == wanted ? at : count;
			 });
	return ranks;
}

/* Uploading the build side leaves its sorted group codes for the probe side. */
static std::shared_ptr<Table>
upload_side(Context &context, const GjRows &rows, Array<uint64_t> &sorted_codes)
{
	Array<int64_t> codes(context, context.join.grouped ? rows.count : 0);
	auto table = std::make_shared<Table>(upload_rows(context, rows, codes));

	if (table->shape.metric == GJ_METRIC_COSINE)
		measure_lengths(context, *table);
	if (context.join.grouped && sorted_codes.size() == 0)
	{
		Order order(context, rows.count);
		const int64_t *code = codes;

		order.sort_by(context, 64,
					  [=] __device__(uint32_t, uint32_t row) { return uint64_t(code[row]); });
		sorted_codes = std::move(order.keys);
	}
	table->groups = rank_groups(context, codes, sorted_codes);
	return table;
}

Sides<Table>
upload(Context &context)
{
	const GjJoin &join = context.join;
	Array<uint64_t> sorted_codes;
	auto build = upload_side(context, join.build, sorted_codes);

	return {build, join.probe.chunks == join.build.chunks
					   ? build
					   : upload_side(context, join.probe, sorted_codes)};
}

} // namespace gj
