/*
 * slice.cuh
 *		A slice: the records that one kernel launch reads, where they lie in the host's buffers.
 *
 * A block takes one tile of a slice. It brings that over the link in whole 16-byte loads, all of
 * them issued before the first is needed, and picks the records apart in shared memory.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"
#include "engine/hash/gpu.h"

namespace gj
{

constexpr int MAX_PIECES = 32;
constexpr int MAX_ROWS_PER_THREAD = 4;
constexpr int MAX_TILE_WORDS = BLOCK * GJ_MAX_RECORD_WORDS;
constexpr int VECTOR_WORDS = sizeof(uint4) / sizeof(uint32_t);

/* A multiple of this many records is a whole number of uint4 vectors. */
constexpr uint32_t ALIGNED_ROWS = VECTOR_WORDS;
static_assert(BLOCK % ALIGNED_ROWS == 0, "every tile begins on a whole vector");

struct Piece
{
	const uint4 *records; /* which may be read up to the end of the last vector */
	uint32_t rows;
	uint32_t first_tile;
};

struct Slice
{
	Piece pieces[MAX_PIECES];
	int piece_count;
	int record_words;
	uint32_t tile_rows;
	uint32_t tiles;
	uint32_t rows;
};

/* Loads the block's tile, and returns its rows. All threads must call, and it is a barrier. */
template <int WORDS>
__device__ __forceinline__ uint32_t
load_tile(const Slice &slice, uint4 *tile)
{
	constexpr int LOADS = (WORDS / VECTOR_WORDS + BLOCK - 1) / BLOCK;
	int index = 0;

	while (index + 1 < slice.piece_count && slice.pieces[index + 1].first_tile <= blockIdx.x)
		index++;

	Piece piece = slice.pieces[index];
	uint32_t first = (blockIdx.x - piece.first_tile) * slice.tile_rows;
	uint32_t rows = min(piece.rows - first, slice.tile_rows);
	uint32_t vectors = ceil_div<uint32_t>(rows * slice.record_words, VECTOR_WORDS);
	const uint4 *from = piece.records + first * slice.record_words / VECTOR_WORDS;
	uint4 loaded[LOADS];

#pragma unroll
	for (int i = 0; i < LOADS; i++)
		if (i * BLOCK + threadIdx.x < vectors)
			loaded[i] = from[i * BLOCK + threadIdx.x];
#pragma unroll
	for (int i = 0; i < LOADS; i++)
		if (i * BLOCK + threadIdx.x < vectors)
			tile[i * BLOCK + threadIdx.x] = loaded[i];
	__syncthreads();
	return rows;
}

/* How kernels reach the host's buffers. */
struct Link
{
	bool uva;
	size_t stage_bytes; /* of each array that stands in for buffers that are not mapped */

	/* The device's address for a buffer, or null if it has to be copied. */
	char *map(GjBuffer *buffer) const;
};

/* Cuts rows, whose chunks begin on a whole vector, into slices. */
class Feed
{
  public:
	Feed(const Link &link, const GjRows &rows, int record_words)
		: link(link), rows(rows), record_words(record_words)
	{
	}

	bool done() const { return chunk == rows.chunk_count; }

	size_t all_rows() const { return rows.count; }
	size_t record_bytes() const { return record_words * sizeof(uint32_t); }

	/* The rows that are in no slice yet. Do not call it once done(). */
	size_t rows_left() const { return rows.count - rows.chunks[chunk].first - taken; }

	/*
	 * The next slice, of at most most_rows (at least ALIGNED_ROWS) and most_tiles. Records that are
	 * not mapped, or all under copy_all, are copied in share's stream to stage, made if need be.
	 */
	Slice next(Share &share, Array<uint4> &stage, size_t most_rows, size_t most_tiles = UINT32_MAX,
			   bool copy_all = false);

  private:
	const Link &link;
	const GjRows &rows;
	const int record_words;
	int32_t chunk = 0;
	size_t taken = 0; /* rows of that chunk that earlier slices took */
};

} // namespace gj
