/*
 * table.cuh
 *		The rows of a join in device memory.
 *
 * A row is known by its number, in the order of upload. An index sorts rows without moving them:
 * a side is some rows of a table in an order, and a place is a row's index in that order.
 */
#pragma once

#include <memory>

#include "cuda/runtime/primitives.cuh"

namespace gj
{

struct Table
{
	/* The join's build side. */
	explicit Table(Context &context);

	/* The join's probe side, with its groups ranked as the build's are. */
	Table(Context &context, const Table &build);

	uint32_t count;
	size_t stride;
	Array<char> positions;
	Array<int64_t> ids;
	Array<int64_t> keys;      /* if they are not the ids */
	Array<GjBand> bands;      /* if the join has a band */
	Array<double> radii;      /* if rows have their own */
	Array<double> sure_radii; /* if rows have their own */
	Array<uint32_t> groups;   /* ranks, up to the build's count; if the join is grouped */
	Array<GjLength> lengths;  /* under GJ_BY_DIRECTION */

	/* These are set only for a build side. */
	Array<uint64_t> sorted_group_codes;
	uint32_t largest_group;
};

struct SideView
{
	GjFormat format;
	uint32_t count; /* of places */
	const uint32_t *row_at;
	size_t stride;
	const char *positions;
	const int64_t *ids;
	const int64_t *keys;
	const uint32_t *groups;
	const GjLength *lengths;

	__device__ const void *position(uint32_t row) const
	{
		return __builtin_assume_aligned(positions + row * stride, 16);
	}

	__device__ uint32_t group(uint32_t row) const { return groups != nullptr ? groups[row] : 0; }

	/* The places of the group with this rank. The side must be sorted by group. */
	__device__ Range places_of(uint32_t rank) const
	{
		if (groups == nullptr)
			return {0, count};

		uint32_t begin =
			partition_point(0, count, [&](uint32_t at) { return groups[row_at[at]] < rank; });

		return {begin, partition_point(begin, count,
									   [&](uint32_t at) { return groups[row_at[at]] == rank; })};
	}

	__device__ GjPoint point(uint32_t row) const
	{
		return gj_point_with_length(format, position(row),
									lengths != nullptr ? lengths[row] : GjLength{1, 1});
	}

	__device__ double coordinate(uint32_t row, int axis) const
	{
		GjPoint at = point(row);

		return gj_point_at(format, &at, axis);
	}
};

struct Side
{
	/* All of a table's rows. */
	Side(Context &context, const Table &table)
		: table(&table), format(context.join.format), row_at(count_up(context, table.count))
	{
	}

	Side(Context &context, const Table &table, GjRowList rows)
		: table(&table), format(context.join.format), row_at(context, rows.rows, rows.count)
	{
	}

	Side(Context &context, const Table &table, Array<uint32_t> rows)
		: table(&table), format(context.join.format), row_at(std::move(rows))
	{
	}

	uint32_t count() const { return row_at.size(); }

	SideView view() const
	{
		return {format,
				count(),
				row_at,
				table->stride,
				table->positions,
				table->ids,
				table->keys.size() > 0 ? table->keys : table->ids,
				table->groups,
				table->lengths};
	}

	/*
	 * Sorts by so many bits of key_of(view, place, row), and returns the keys. The sort is stable,
	 * so an order is made least significant key first.
	 */
	template <typename KeyOf>
	Array<uint64_t> sort_by(Context &context, int bits, KeyOf key_of)
	{
		Array<uint64_t> keys(context, count());
		SideView rows = view();
		uint64_t *key_at = keys;

		for_each(context.stream, count(),
				 [=] __device__(uint32_t place)
				 { key_at[place] = key_of(rows, place, rows.row_at[place]); });
		sort_pairs(context, keys, row_at, bits);
		return keys;
	}

	const Table *table;
	GjFormat format;
	Array<uint32_t> row_at;
	bool arranged = false; /* a scan has to keep this order within each group */
};

} // namespace gj
