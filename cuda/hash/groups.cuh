/*
 * groups.cuh
 *		Probes the GPU's hash table for totals, which stay on the device from one probe to the next.
 */
#pragma once

#include <mutex>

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

/* There must be room for an entry for each row of the join. In groups_kernel.cu. */
void launch_groups(cudaStream_t stream, const GroupPass &pass);

/* Any number of calls may go on at once. Their slices take turns, as they would on the link. */
class GroupMatcher
{
  public:
	/* The table is built. */
	explicit GroupMatcher(HashTable &table);

	void probe(GjRun *run, const GjRows &rows);
	void drain(GjRun *run);

  private:
	void drain(GjRun *run, std::unique_lock<std::mutex> &guard);

	HashTable &table;
	Share &share;
	const size_t entry_words;
	const size_t fan_out; /* the most rows of the join that a probe row makes */
	const size_t capacity;

	std::mutex lock; /* of the rest, and of the share's stream */
	Array<uint64_t> entries;
	Array<uint32_t> index;
	Array<uint32_t> device_count;
	Array<uint4> stage;
	uint32_t count = 0;
};

} // namespace gj
