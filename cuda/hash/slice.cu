/*
 * slice.cu
 *		Cuts rows into slices, and copies those that a kernel cannot read where they are.
 */
#include "cuda/hash/slice.cuh"

namespace gj
{

char *
Link::map(GjBuffer *buffer) const
{
	gj_gpu_pin(buffer);
	return uva && __atomic_load_n(&buffer->pinned, __ATOMIC_ACQUIRE) ? buffer->mapped : nullptr;
}

Slice
Feed::next(Share &share, Array<uint4> &stage, size_t most_rows, size_t most_tiles, bool copy_all)
{
	size_t stage_vectors = link.stage_bytes / sizeof(uint4);
	size_t staged = 0;
	Slice slice = {};

	slice.record_words = record_words;
	slice.tile_rows = BLOCK * std::min(MAX_ROWS_PER_THREAD, GJ_MAX_RECORD_WORDS / record_words);
	while (!done() && slice.piece_count < MAX_PIECES)
	{
		const GjChunk &from = rows.chunks[chunk];
		const char *address = link.map(from.buffer);
		const char *mapped = copy_all ? nullptr : address;
		size_t offset = from.records - from.buffer->memory + taken * record_bytes();
		size_t room =
			std::min(most_rows - slice.rows, (most_tiles - slice.tiles) * slice.tile_rows);

		if (mapped == nullptr)
			room = std::min(room, (stage_vectors - staged) * sizeof(uint4) / record_bytes());

		size_t count = from.count - taken <= room ? from.count - taken : room - room % ALIGNED_ROWS;
		size_t vectors = ceil_div(count * record_bytes(), sizeof(uint4));
		Piece piece = {nullptr, uint32_t(count), slice.tiles};

		if (count == 0)
			break;
		if (mapped != nullptr)
			piece.records = reinterpret_cast<const uint4 *>(mapped + offset);
		else
		{
			if (stage.size() == 0)
				stage = Array<uint4>(share, stage_vectors);
			GJ_CUDA(cudaMemcpyAsync(stage + staged, from.buffer->memory + offset,
									vectors * sizeof(uint4), cudaMemcpyHostToDevice, share.stream));
			piece.records = stage + staged;
			staged += vectors;
		}

		slice.pieces[slice.piece_count++] = piece;
		slice.rows += piece.rows;
		slice.tiles += ceil_div(piece.rows, slice.tile_rows);
		taken = taken + count < size_t(from.count) ? taken + count : 0;
		chunk += taken == 0;
	}
	return slice;
}

} // namespace gj
