/*
 * index.cuh
 *		The build side of a join with shapes, and one tree over its entries.
 */
#pragma once

#include "cuda/shapes/layer.cuh"

namespace gj
{

/* Entries from first to last. There is none if first is greater. */
struct Entries
{
	uint32_t first;
	uint32_t last;
};

struct IndexView
{
	LayerView layer;
	double largest_size;
	uint32_t entry_count;
	GjBoxTree tree; /* has a node even if there is only one entry */
	const uint32_t *rows;
	const uint64_t *groups;

	/* Only if some shape is in pieces: the entries again, in the order of their rows. */
	GjBoxTree unsorted_tree;
	const uint32_t *unsorted_of;  /* by entry */
	const uint32_t *first_of_row; /* in the unsorted order */

	__device__ Entries entries_of(uint64_t group) const
	{
		if (groups == nullptr)
			return {0, entry_count - 1};

		uint32_t first =
			partition_point(0, entry_count, [&](uint32_t entry) { return groups[entry] < group; });
		uint32_t end = partition_point(first, entry_count,
									   [&](uint32_t entry) { return groups[entry] == group; });

		return first < end ? Entries{first, end - 1} : Entries{1, 0};
	}

	/*
	 * Whether no earlier piece of an entry's shape is within a limit of a box. Of the entries of a
	 * row that a search finds, that holds for exactly one, so threads need not tell each other.
	 */
	__device__ bool is_first_near(uint32_t entry, const GjBox *box, float limit) const
	{
		if (unsorted_of == nullptr)
			return true;

		uint32_t own = unsorted_of[entry];
		uint32_t found = own;
		GjWalk walk;

		*gj_effort_left() = INT32_MAX;
		gj_walk_range(&walk, unsorted_tree, layer.space.axes, box, first_of_row[rows[entry]], own);
		while (gj_walk_next(&walk, limit, &found))
			if (found != own)
				return false;
		return true;
	}
};

struct ShapeIndex
{
	explicit ShapeIndex(Context &context);

	IndexView view() const;

	Layer layer;
	uint32_t entry_count;
	Array<GjLanes> nodes;
	Array<uint32_t> rows;
	Array<uint64_t> groups;
	Array<GjLanes> unsorted_nodes;
	Array<uint32_t> unsorted_of;
	Array<uint32_t> first_of_row;
};

} // namespace gj
