/*
 * pairs_kernel.cuh
 *		The kernel that matches a slice, and writes its pairs to the host through a result cache.
 */
#pragma once

#include "cuda/hash/table.cuh"

namespace gj
{

constexpr int MAX_OUTPUTS = 8;

/* The buffers of one launch. Pair number n goes to buffer n / buffer_rows. */
struct Output
{
	uint32_t *buffers[MAX_OUTPUTS];
	uint32_t buffer_rows;
	uint32_t capacity; /* of them all */
};

/* What a launch reports back. It must be zeros before each launch. */
struct PairTally
{
	unsigned long long reserved; /* may pass the capacity */
	unsigned long long unfinished;
};

struct PairPass
{
	Slice slice;
	GjHashLayout layout;
	GjHashTable table;
	Output output;
	uint32_t most_per_row;
	bool cached;
	PairTally *tally;
	uint64_t *progress; /* for each tile; zeros before the slice's first launch */
};

/* Matches a slice. Launch it again, with empty buffers, for as long as tally->unfinished is set. */
void launch_pairs(cudaStream_t stream, const PairPass &pass);

} // namespace gj
