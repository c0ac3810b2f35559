/*
 * positions.cu
 *		Uploads records, and takes their positions and lengths.
 */
#include "cuda/resident/positions.cuh"

#include "cuda/runtime/warp.cuh"

namespace gj
{

static size_t
stride_of(GjFormat format)
{
	return round_up<size_t>(gj_position_bytes(format.element, format.dims), sizeof(uint4));
}

Positions::Positions(Share &share, GjFormat format, size_t capacity)
	: format(format), positions(share, capacity * stride_of(format)), lengths(share, capacity)
{
}

size_t
Positions::row_bytes(GjFormat format)
{
	return stride_of(format) + sizeof(GjLength);
}

void
Positions::append(Share &share, const char *records, size_t record_bytes, uint32_t added)
{
	Array<char> staging(share, records, added * record_bytes);
	const char *from = staging + gj_position_offset(false);
	GjElement element = format.element;
	int dims = format.dims;
	size_t stride = stride_of(format);
	size_t word_count = gj_position_bytes(element, dims) / sizeof(int64_t);
	char *to = positions + count * stride;
	GjLength *length_at = lengths + count;

	assert(count + added <= lengths.size());
	for_each(share.stream, size_t(added) * WARP,
			 [=] __device__(size_t thread)
			 {
				 size_t row = thread / WARP;
				 auto words = reinterpret_cast<const int64_t *>(from + row * record_bytes);

				 for (size_t word = lane_id(); word < word_count; word += WARP)
					 reinterpret_cast<int64_t *>(to + row * stride)[word] = words[word];
				 if (lane_id() == 0)
					 length_at[row] = gj_entry_length(element, dims, words);
			 });
	count += added;
}

SideView
Positions::view(GjMetric metric) const
{
	SideView rows = {format, count, nullptr, stride_of(format), positions};

	rows.format.metric = metric;
	rows.lengths = lengths;
	return rows;
}

} // namespace gj
