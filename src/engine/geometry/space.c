/*
 * space.c
 *		Sampling the first corners of rows.
 */
#include "engine/geometry/space.h"

#include "engine/geometry/cells.h"

static const double *
first_position(const GjJoin *join, const char *record)
{
	static const double zero[2];
	const double *position = gj_record_position(join->grouped, record);

	if (gj_position_is_shape(position))
		position = gj_shape_first_corner(join, (const GjShapeRef *) position);
	return position != NULL ? position : zero;
}

GjBox
gj_box_of_first_corner(const GjJoin *join, const GjBoxSpace *space, const char *record)
{
	double corner[3];

	gj_corner_of(space->axes, first_position(join, record), corner);
	return gj_box_of_corner(space, corner);
}

static int
sample_size(const GjRows *rows)
{
	return rows->count < GJ_CURVE_SAMPLE ? (int) rows->count : GJ_CURVE_SAMPLE;
}

static const char *
sampled_record(const GjJoin *join, const GjRows *rows, int index)
{
	return gj_rows_record(rows, join->stride, index * rows->count / sample_size(rows));
}

GjBoxSpace
gj_space_for(const GjJoin *join, const GjRows *rows)
{
	GjBoxSpace space = {gj_shape_axes(join)};
	double values[GJ_CURVE_SAMPLE];
	int count = sample_size(rows);

	for (int axis = 0; axis < 2 && space.axes == 2; axis++)
	{
		for (int i = 0; i < count; i++)
			values[i] = first_position(join, sampled_record(join, rows, i))[axis];

		/* Shapes are lost in rounding around an origin that is far beyond them all. */
		space.origin[axis] =
			fmax(-GJ_LARGEST_CORNER, fmin(gj_sort_to_median(values, count), GJ_LARGEST_CORNER));
	}
	return space;
}

GjCurveFrame
gj_frame_for(const GjJoin *join, const GjRows *rows, const GjBoxSpace *space)
{
	GjBox boxes[GJ_CURVE_SAMPLE];
	int count = sample_size(rows);

	for (int i = 0; i < count; i++)
		boxes[i] = gj_box_of_first_corner(join, space, sampled_record(join, rows, i));
	return gj_curve_fitted(boxes, count, space->axes);
}
