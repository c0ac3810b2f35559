/*
 * groups.cuh
 *		Probes the GPU's hash table for totals, which stay on the device from one probe to the next.
 */
#pragma once

#include "cuda/hash/table.cuh"

namespace gj
{

/* Entries (engine/hash/entry.h) in the order that they came. A group may have more than one. */
struct GroupView
{
	uint64_t *entries;
	uint32_t *index; /* an entry's number from 1, or 0 */
	uint32_t places;
	uint32_t *count;
};

struct GroupPass
{
	Slice slice;
	GjHashLayout layout;
	GjHashTable table;
	GroupView groups;
};

/* Adds a slice to the groups, which need room for an entry per joined row. In groups_kernel.cu. */
void launch_groups(cudaStream_t stream, const GroupPass &pass);

/* The groups of a fused join, for one thread at a time. engine/hash/gpu.h has the contracts. */
class GroupMatcher
{
  public:
	/* table must be built already. */
	explicit GroupMatcher(HashTable &table);

	int64_t probe(GjRun *run, const GjRows &rows);
	size_t entry_count() const { return count; }
	const uint64_t *drain(GjRun *run);

  private:
	HashTable &table;
	Share &share;
	const size_t entry_words;
	const size_t fan_out; /* the most rows of the join that a probe row makes */
	const size_t capacity;

	Array<uint64_t> entries;
	Array<uint32_t> index;
	Array<uint32_t> device_count;
	Array<uint4> stage;
	uint32_t count = 0;
};

} // namespace gj
