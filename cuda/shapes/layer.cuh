/*
 * layer.cuh
 *		Some rows in device memory, in the order of upload, with their shapes.
 */
#pragma once

#include "cuda/shapes/kernel.cuh"

namespace gj
{

struct LayerView
{
	GjBoxSpace space;
	uint32_t count;
	bool grouped;
	size_t stride;
	const char *records;
	GjShape *shapes; /* by row, with no part for a point; null if all are points */

	__device__ const char *record(uint32_t row) const { return records + row * stride; }

	__device__ int64_t id(uint32_t row) const { return gj_record_id(record(row)); }

	__device__ uint64_t group(uint32_t row) const { return gj_record_group(grouped, record(row)); }

	__device__ bool is_point(uint32_t row) const
	{
		return shapes == nullptr || shapes[row].part_count == 0;
	}

	__device__ const double *position(uint32_t row) const
	{
		return static_cast<const double *>(gj_record_position(grouped, record(row)));
	}

	/* A point's shape is made in *point. */
	__device__ const GjShape *shape(uint32_t row, GjPointShape *point) const
	{
		return is_point(row) ? gj_point_shape(&space, position(row), point) : &shapes[row];
	}

	__device__ GjBox box(uint32_t row) const
	{
		GjPointShape point;

		return shape(row, &point)->box;
	}
};

struct Layer
{
	/* Uploads rows, which are not empty, and builds the trees of their shapes. */
	Layer(Context &context, const GjRows &rows, const GjBoxSpace &space);

	LayerView view() const { return {space, count, grouped, stride, records, shapes}; }

	const GjBoxSpace space;
	const GjCurveFrame frame;
	const uint32_t count;
	const bool grouped;
	const size_t stride;
	Array<char> records;

	/* These are empty, or 0, if all the rows are points. */
	Array<GjShape> shapes;
	Array<GjPart> parts;
	Array<uint32_t> part_rows;
	Array<double> corners;
	Array<GjLanes> lanes;
	double largest_size = 0;
};

/* For Layer(): fills in the shapes. In making.cu. */
void make_shapes(Context &context, const GjFlatShapes &flat, Layer &layer);

/* Some boxes in the order of their rows' groups, and then of gj_key_of_box(). */
struct Order
{
	Array<uint32_t> items;
	Array<uint64_t> groups; /* of each, if the layer is grouped */
};

/* Box i is of row rows[i]. If both arrays are null, the boxes are those of all the rows. */
Order order_boxes(Context &context, const Layer &layer, uint32_t count, const GjBox *boxes,
				  const uint32_t *rows);

} // namespace gj
