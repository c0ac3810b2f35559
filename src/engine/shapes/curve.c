/*
 * curve.c
 *		The Hilbert curve, four bits of each axis at a time.
 */
#include "engine/shapes/curve.h"

#include <pthread.h>
#include <stdlib.h>

#define AXIS_BITS (GJ_CURVE_BITS / 2)
#define AXIS_CELLS ((double) (1 << AXIS_BITS))

/* A fitted frame is this many times as wide as all but the outer hundredths of its sample. */
#define WIDENING 64

/* How the curve is turned within a square. */
#define SWAPPED 1
#define FLIPPED 2

/* By turn, and four bits each of x and y: the next turn above eight bits of the place. */
static uint16_t steps[4 << 8];
static pthread_once_t steps_made = PTHREAD_ONCE_INIT;

static void
make_steps(void)
{
	for (unsigned entry = 0; entry < 4 << 8; entry++)
	{
		unsigned turn = entry >> 8;
		unsigned place = 0;

		for (int bit = 3; bit >= 0; bit--)
		{
			unsigned flip = (turn & FLIPPED) != 0;
			unsigned x = (entry >> (turn & SWAPPED ? bit : bit + 4) & 1) ^ flip;
			unsigned y = (entry >> (turn & SWAPPED ? bit + 4 : bit) & 1) ^ flip;

			place = place << 2 | (3 * x ^ y);
			if (y == 0)
				turn ^= x == 1 ? SWAPPED | FLIPPED : SWAPPED;
		}
		steps[entry] = (uint16_t) (turn << 8 | place);
	}
}

/* The sphere is drawn on an octahedron, whose two halves are laid side by side. */
static inline void
flat_centre(const GjBox *box, int axes, double *flat)
{
	double x = ((double) box->low[0] + box->high[0]) / 2;
	double y = ((double) box->low[1] + box->high[1]) / 2;
	double z = ((double) box->low[2] + box->high[2]) / 2;
	double size = fabs(x) + fabs(y) + fabs(z) + FLT_MIN;

	flat[0] = axes == 2 ? x : x / size + (z < 0 ? 2 : 0);
	flat[1] = axes == 2 ? y : y / size;
}

static GjCurveFrame
frame_of(int axes, double x, double y, double side, double extent)
{
	pthread_once(&steps_made, make_steps);
	if (axes == 3)
		return (GjCurveFrame){axes, {-1, -1}, AXIS_CELLS / 4, extent};
	return (GjCurveFrame){axes, {x, y}, AXIS_CELLS / (side + FLT_MIN), extent};
}

GjCurveFrame
gj_curve_within(const GjBox *box, int axes)
{
	double side = fmax((double) box->high[0] - box->low[0], (double) box->high[1] - box->low[1]);

	return frame_of(axes, box->low[0], box->low[1], side, side);
}

static int
compare_values(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
		   (*(const double *) a < *(const double *) b);
}

double
gj_sort_to_median(double *values, int count)
{
	qsort(values, count, sizeof(double), compare_values);
	return values[count / 2];
}

GjCurveFrame
gj_curve_fitted(const GjBox *sample, int count, int axes)
{
	double values[GJ_CURVE_SAMPLE];
	double middle[3] = {0};
	double extent = 0;

	for (int axis = 0; axis < axes; axis++)
	{
		for (int i = 0; i < count; i++)
			values[i] = sample[i].low[axis];
		middle[axis] = gj_sort_to_median(values, count);
		extent = fmax(extent, values[count - 1 - count / 100] - values[count / 100]);
	}

	/* The odd share keeps the curve's coarsest cuts away from the middle of the data. */
	return frame_of(axes, middle[0] - 0.47 * WIDENING * extent,
					middle[1] - 0.47 * WIDENING * extent, WIDENING * extent, extent);
}

uint64_t
gj_curve_place(const GjCurveFrame *frame, const GjBox *box)
{
	double flat[2];
	uint32_t cells[2];
	uint64_t place = 0;
	unsigned step = 0;

	flat_centre(box, frame->axes, flat);
	for (int axis = 0; axis < 2; axis++)
	{
		double cell = (flat[axis] - frame->low[axis]) * frame->scale;

		cells[axis] = (uint32_t) (cell > 0 ? cell < AXIS_CELLS - 1 ? cell : AXIS_CELLS - 1 : 0);
	}
	for (int shift = AXIS_BITS - 4; shift >= 0; shift -= 4)
	{
		step = steps[(step & 0x300) | (cells[0] >> shift & 15) << 4 | (cells[1] >> shift & 15)];
		place = place << 8 | (step & 0xff);
	}
	return place;
}
