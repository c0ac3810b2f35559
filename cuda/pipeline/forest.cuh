/*
 * forest.cuh
 *		Which rows a join for links has connected so far.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"

namespace gj
{

/*
 * A union-find forest that all kernels share, with no lock. Compare-and-swap hooks a root under
 * a vertex that precedes it, so there is no cycle, and a root precedes the rest of its set. The
 * only other stores give a vertex that is not a root an earlier member of its set as its parent.
 * Any value that a thread can read therefore leads to the root, and no fence is needed.
 */
struct Forest
{
	uint32_t *parents;

	/*
	 * A bijection that puts the vertices in an order like a random one. Thousands of neighbouring
	 * rows are hooked in the same instant, and in their own order would make one long path.
	 */
	static __device__ uint32_t precedence(uint32_t vertex)
	{
		vertex *= 0x9e3779b1u;
		vertex ^= vertex >> 15;
		return vertex * 0x85ebca6bu;
	}

	/* Volatile, so that it sees what other multiprocessors store. */
	__device__ volatile uint32_t &parent(uint32_t vertex) const
	{
		return static_cast<volatile uint32_t *>(parents)[vertex];
	}

	/* Halves the path that it takes. */
	__device__ uint32_t root(uint32_t vertex) const
	{
		for (;;)
		{
			uint32_t next = parent(vertex);
			uint32_t above = parent(next);

			if (above == next)
				return next;
			parent(vertex) = above;
			vertex = above;
		}
	}

	/* May miss a new link, but never errs if true. The first test spares a large set's root. */
	__device__ bool connects(uint32_t a, uint32_t b) const
	{
		return parent(a) == parent(b) || root(a) == root(b);
	}

	/* Returns whether it was this call that made one set of two. */
	__device__ bool unite(uint32_t a, uint32_t b) const
	{
		for (;;)
		{
			a = root(a);
			b = root(b);
			if (a == b)
				return false;

			bool in_order = precedence(a) < precedence(b);
			uint32_t later = in_order ? b : a;

			a = in_order ? a : b;
			b = atomicCAS(&parents[later], later, a);
			if (b == later)
				return true;
		}
	}
};

} // namespace gj
