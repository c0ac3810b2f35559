/*
 * curve.h
 *		An order in which neighbours tend to follow each other: the place on a Hilbert curve.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_CURVE_H
#define GPUJOIN_ENGINE_GEOMETRY_CURVE_H

#include "engine/geometry/boxes.h"

#define GJ_CURVE_BITS 56 /* of a place on the curve */
#define GJ_CURVE_AXIS_BITS (GJ_CURVE_BITS / 2)
#define GJ_CURVE_CELLS ((double) (1 << GJ_CURVE_AXIS_BITS)) /* along an axis */

/* How the curve is turned within a square. */
#define GJ_CURVE_SWAPPED 1
#define GJ_CURVE_FLIPPED 2

/* A square that the curve fills. Whatever lies outside it counts as on its edge. */
typedef struct GjCurveFrame
{
	int axes;
	double low[2];
	double scale;
	double extent; /* of most of the data that the frame was fitted to */
} GjCurveFrame;

GJ_SHARED GjCurveFrame
gj_curve_frame(int axes, double x, double y, double side, double extent)
{
	if (axes == 3)
		return (GjCurveFrame){axes, {-1, -1}, GJ_CURVE_CELLS / 4, extent};
	return (GjCurveFrame){axes, {x, y}, GJ_CURVE_CELLS / (side + FLT_MIN), extent};
}

/* A frame for the boxes that lie within one. */
GJ_SHARED GjCurveFrame
gj_curve_within(const GjBox *box, int axes)
{
	double side = fmax((double) box->high[0] - box->low[0], (double) box->high[1] - box->low[1]);

	return gj_curve_frame(axes, box->low[0], box->low[1], side, side);
}

/*
 * A frame for data of which these boxes are a sample, at most GJ_CURVE_SAMPLE. A few far outliers
 * do not coarsen it.
 */
#define GJ_CURVE_SAMPLE 512
extern GjCurveFrame gj_curve_fitted(const GjBox *sample, int count, int axes);

/* The cell of a box's centre. The sphere is drawn on an octahedron, with its halves side by side.
 */
GJ_INLINE void
gj_curve_cells(const GjCurveFrame *frame, const GjBox *box, uint32_t *cells)
{
	double x = ((double) box->low[0] + box->high[0]) / 2;
	double y = ((double) box->low[1] + box->high[1]) / 2;
	double z = ((double) box->low[2] + box->high[2]) / 2;
	double size = fabs(x) + fabs(y) + fabs(z) + FLT_MIN;
	double flat[2] = {frame->axes == 2 ? x : x / size + (z < 0 ? 2 : 0),
					  frame->axes == 2 ? y : y / size};

	for (int axis = 0; axis < 2; axis++)
	{
		double cell = (flat[axis] - frame->low[axis]) * frame->scale;

		cells[axis] =
			(uint32_t) (cell > 0 ? cell < GJ_CURVE_CELLS - 1 ? cell : GJ_CURVE_CELLS - 1 : 0);
	}
}

/* Takes one bit of each axis, from the highest down, and returns two bits of the place. */
GJ_INLINE unsigned
gj_curve_step(unsigned *turn, unsigned x_bit, unsigned y_bit)
{
	unsigned flip = (*turn & GJ_CURVE_FLIPPED) != 0;
	unsigned x = (*turn & GJ_CURVE_SWAPPED ? y_bit : x_bit) ^ flip;
	unsigned y = (*turn & GJ_CURVE_SWAPPED ? x_bit : y_bit) ^ flip;

	if (y == 0)
		*turn ^= x == 1 ? GJ_CURVE_SWAPPED | GJ_CURVE_FLIPPED : GJ_CURVE_SWAPPED;
	return 3 * x ^ y;
}

extern uint64_t gj_curve_place_by_table(const GjCurveFrame *frame, const GjBox *box);

/* The place of a box's centre. The CPU looks its steps up in a table. */
GJ_SHARED uint64_t
gj_curve_place(const GjCurveFrame *frame, const GjBox *box)
{
#ifdef __CUDA_ARCH__
	uint32_t cells[2];
	uint64_t place = 0;
	unsigned turn = 0;

	gj_curve_cells(frame, box, cells);
	for (int bit = GJ_CURVE_AXIS_BITS - 1; bit >= 0; bit--)
		place = place << 2 | gj_curve_step(&turn, cells[0] >> bit & 1, cells[1] >> bit & 1);
	return place;
#else
	return gj_curve_place_by_table(frame, box);
#endif
}

/* Sorts values, and returns their median. */
extern double gj_sort_to_median(double *values, int count);

#endif
