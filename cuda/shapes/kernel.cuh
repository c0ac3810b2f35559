/*
 * kernel.cuh
 *		The geometry that the CPU shares, and launching kernels that use it.
 */
#pragma once

#include <cfloat>
#include <cmath>
#include <memory>
#include <vector>

#include "cuda/runtime/primitives.cuh"
#include "cuda/runtime/warp.cuh"

extern "C"
{
#include "engine/geometry/doubts.h"
#include "engine/geometry/measure.h"
#include "engine/geometry/flat.h"
#include "engine/geometry/pieces.h"
#include "engine/geometry/space.h"
#include "engine/geometry/verdict.h"
#include "engine/geometry/weight.h"
#include "engine/join/rows.h"
#include "engine/runtime/run_control.h"
#include "engine/shapes/shapes.h"
}

namespace gj
{

/* Blocks for each multiprocessor, which leaves a thread 128 registers. */
constexpr int WALKING_BLOCKS = 4;

/* The body stays in constant memory, even if the geometry is given pointers into it. */
template <typename Body>
__global__ void
__launch_bounds__(GJ_WALKING_THREADS, WALKING_BLOCKS)
	walking_kernel(const __grid_constant__ Loop<Body> loop)
{
	uint32_t index = blockIdx.x * GJ_WALKING_THREADS + threadIdx.x;

	loop.body(index, index < loop.count);
}

/*
 * for_each() for a body that walks trees. It is called as body(index, is_real) by whole warps, so
 * also for some indexes that are not below count. It must set its effort before it walks.
 */
template <typename Body>
void
walk_each(cudaStream_t stream, uint32_t count, Body body)
{
	if (count > 0)
		launch(walking_kernel<Body>,
			   {stream, ceil_div<unsigned>(count, GJ_WALKING_THREADS), GJ_WALKING_THREADS},
			   Loop<Body>{count, body});
}

/* Among count owners of consecutive items, the one that has an item. first_of(0) is 0. */
template <typename FirstOf>
__device__ __forceinline__ uint32_t
owner_of(uint32_t item, uint32_t count, FirstOf first_of)
{
	return partition_point(1, count, [&](uint32_t owner) { return first_of(owner) <= item; }) - 1;
}

struct TreeItem
{
	GjBoxTree tree;
	uint32_t item;
};

/*
 * Fills the upper levels of many trees at once, whose items have their boxes. item_at() gives each
 * item for one index below count. No tree has more than most_items.
 */
template <typename ItemAt>
void
finish_trees(cudaStream_t stream, int axes, uint32_t count, uint32_t most_items, ItemAt item_at)
{
	for (int level = 1; level < gj_box_tree_height(most_items); level++)
		for_each(stream, count,
				 [=] __device__(uint32_t index)
				 {
					 TreeItem at = item_at(index);
					 uint32_t node = at.item >> GJ_LANE_BITS * level;

					 if (node << GJ_LANE_BITS * level == at.item &&
						 level < gj_box_tree_height(at.tree.items))
						 gj_box_tree_raise(at.tree, axes, level, node, node + 1);
				 });
}

template <typename T>
std::vector<T>
download(const Stream &stream, const T *items, size_t count)
{
	std::vector<T> copy(count);

	GJ_CUDA(cudaMemcpyAsync(copy.data(), items, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
	stream.wait();
	return copy;
}

/* Memory of a run that is freed with its scope. */
using HostMemory = std::unique_ptr<void, std::function<void(void *)>>;

inline HostMemory
hold(GjRun *run, void *memory)
{
	return HostMemory(memory, [run](void *held) { gj_run_free(run, held); });
}

} // namespace gj
