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

/* Zeros before each launch. */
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

/* A slice is launched again and again, with empty buffers, until the tally is not unfinished. */
void launch_pairs(cudaStream_t stream, const PairPass &pass);

} // namespace gj
