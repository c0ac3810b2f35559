/*
 * table.cuh
 *		The rows of a join in device memory.
 *
 * A row is known by its number, in the order of upload. An index sorts a side without moving it:
 * a place is a position in the index's order, and TableView::row_at leads back to the row.
 */
#pragma once

#include <memory>

#include "cuda/runtime.cuh"

namespace gj
{

struct TableView
{
	GjShape shape;
	uint32_t count;
	size_t stride;
	const char *positions;
	const int64_t *ids;
	const uint32_t *groups;  /* ranks that both sides share, up to the build's count; or null */
	const GjLength *lengths; /* under cosine */
	const uint32_t *row_at;

	__device__ const void *position(uint32_t row) const
	{
		return __builtin_assume_aligned(positions + row * stride, 16);
	}

	__device__ uint32_t group(uint32_t row) const { return groups != nullptr ? groups[row] : 0; }

	__device__ GjPoint point(uint32_t row) const
	{
		return gj_point_with_length(shape, position(row),
									lengths != nullptr ? lengths[row] : GjLength{1, 1});
	}

	__device__ double coordinate(uint32_t row, int axis) const
	{
		GjPoint at = point(row);

		return gj_point_at(shape, &at, axis);
	}
};

struct Table
{
	TableView view() const
	{
		return {shape, uint32_t(ids.size()), stride, positions, ids, groups, lengths, row_at};
	}

	GjShape shape;
	size_t stride;
	Array<char> positions;
	Array<int64_t> ids;
	Array<uint32_t> groups;
	Array<GjLength> lengths;
	Array<uint32_t> row_at; /* set by the index */
};

/* Something that each side of a join has, and that the sides of a self-join share. */
template <typename T>
struct Sides
{
	bool shared() const { return build == probe; }

	/* Makes something else for each side: make(side's T, whether it builds, whether it probes). */
	template <typename Make>
	auto map(Make make) const
	{
		using Made = decltype(make(*build, true, true));
		auto made = std::make_shared<Made>(make(*build, true, shared()));

		return Sides<Made>{made,
						   shared() ? made : std::make_shared<Made>(make(*probe, false, true))};
	}

	std::shared_ptr<T> build;
	std::shared_ptr<T> probe;
};

Sides<Table> upload(Context &context);

} // namespace gj
