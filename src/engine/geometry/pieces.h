/*
 * pieces.h
 *		The entries of an index: which shapes are cut into pieces, and the order of the entries.
 *
 * An entry is a row, or a piece of a sprawling shape such as a long road, whose own box would be
 * mostly empty. So a probe row may come upon one build row several times.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_PIECES_H
#define GPUJOIN_ENGINE_GEOMETRY_PIECES_H

#include "engine/geometry/curve.h"
#include "engine/geometry/shape.h"

/* A shape is cut up if the boxes of all its pieces are so many times smaller than its own. */
#define LEAST_SHRINKING 4

/* A ring is one piece, for the sake of its inside. A line has one for every so many runs. */
#define RUNS_PER_PIECE 2

/* Boxes that span over 1/8, and over 1/128, of the data stay apart from those of smaller ones. */
#define HUGE_SHARE (1.0 / 8)
#define LARGE_SHARE (1.0 / 128)

#define GJ_ENTRY_KEY_BITS (GJ_CURVE_BITS + 2)

GJ_SHARED uint32_t
gj_pieces_of_part(const GjPart *part)
{
	return part->kind == GJ_PART_LINE ? (gj_runs_of(part).items - 1) / RUNS_PER_PIECE + 1 : 1;
}

GJ_SHARED GjBox
gj_box_of_piece(const GjBoxSpace *space, const GjPart *part, uint32_t piece)
{
	GjCorners corners =
		gj_corners_of_runs(part, space->axes, piece * RUNS_PER_PIECE, RUNS_PER_PIECE);

	return gj_pieces_of_part(part) == 1 ? part->box
										: gj_box_of_corners(space, corners.first, corners.count);
}

GJ_SHARED double
gj_area_of(const GjBox *box)
{
	double x = (double) box->high[0] - box->low[0];
	double y = (double) box->high[1] - box->low[1];
	double z = (double) box->high[2] - box->low[2];

	return x * y + (x + y) * z;
}

/* Whether to cut a shape up, given the gj_area_of() all its pieces together. */
GJ_SHARED bool
gj_shape_sprawls(const GjShape *shape, double area)
{
	return !shape->is_opaque && LEAST_SHRINKING * area < gj_area_of(&shape->box);
}

/* What the entries of a group are sorted by. */
GJ_SHARED uint64_t
gj_key_of_box(const GjCurveFrame *frame, const GjBox *box)
{
	double side = 0;
	uint64_t size_class;

	for (int axis = 0; axis < 3; axis++)
		if (box->high[axis] - box->low[axis] > side)
			side = box->high[axis] - box->low[axis];
	size_class = (side > HUGE_SHARE * frame->extent) + (side > LARGE_SHARE * frame->extent);
	return size_class << GJ_CURVE_BITS | gj_curve_place(frame, box);
}

#endif
