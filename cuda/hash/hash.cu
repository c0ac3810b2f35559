/*
 * hash.cu
 *		The functions of engine/hash/gpu.h, by which C calls the GPU's hash matcher.
 */
#include <optional>

#include "cuda/hash/groups.cuh"
#include "cuda/hash/pairs.cuh"

using namespace gj;

struct GjGpuHash
{
	GjGpuHash(GjRun *run, const GjGpuHashJob &job) : table(run, job), pairs(table) {}

	HashTable table;
	PairMatcher pairs;
	std::optional<GroupMatcher> groups;
};

/* guarded() that first selects the device, since every probe runs on a new thread. */
template <typename Work>
static void
on_device(GjRun *run, Work work)
{
	guarded(run,
			[&]
			{
				use_device();
				work();
			});
}

GjGpuHash *
gj_gpu_hash_open(GjRun *run, const GjGpuHashJob *job, int64_t *room)
{
	GjGpuHash *hash = nullptr;

	guarded(run, [&] { hash = new GjGpuHash(run, *job); });
	*room = hash != nullptr ? hash->table.room() : 0;
	return hash;
}

void
gj_gpu_hash_build(GjGpuHash *hash, const GjRows *rows, GjPartition partition)
{
	on_device(hash->table.share.run,
			  [&]
			  {
				  hash->table.build(*rows, partition);
				  if (hash->table.layout.fused)
					  hash->groups.emplace(hash->table);
			  });
}

void
gj_gpu_hash_pairs(GjRun *run, GjGpuHash *hash, const GjRows *rows, uint32_t most_per_row)
{
	on_device(run, [&] { hash->pairs.probe(run, *rows, most_per_row); });
}

int64_t
gj_gpu_hash_fuse(GjRun *run, GjGpuHash *hash, const GjRows *rows)
{
	int64_t taken = 0;

	on_device(run, [&] { taken = hash->groups->probe(run, *rows); });
	return taken;
}

size_t
gj_gpu_hash_entry_count(const GjGpuHash *hash)
{
	return hash->groups->entry_count();
}

const uint64_t *
gj_gpu_hash_drain(GjRun *run, GjGpuHash *hash)
{
	const uint64_t *entries = nullptr;

	on_device(run, [&] { entries = hash->groups->drain(run); });
	return entries;
}

void
gj_gpu_hash_free(GjGpuHash *hash)
{
	if (hash != nullptr)
		on_device(hash->table.share.run, [] {});
	delete hash;
}
