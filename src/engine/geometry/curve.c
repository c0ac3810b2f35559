/*
 * curve.c
 *		The Hilbert curve, four bits of each axis at a time.
 */
#include "engine/geometry/curve.h"

#include <stdlib.h>

/* A fitted frame is this many times as wide as all but the outer hundredths of its sample. */
#define WIDENING 64

/* By turn, and four bits each of x and y: the next turn above eight bits of the place. */
static uint16_t steps[4 << 8];

static __attribute__((constructor)) void
make_steps(void)
{
	for (unsigned entry = 0; entry < 4 << 8; entry++)
	{
		unsigned turn = entry >> 8;
		unsigned place = 0;

		for (int bit = 3; bit >= 0; bit--)
			place = place << 2 | gj_curve_step(&turn, entry >> (bit + 4) & 1, entry >> bit & 1);
		steps[entry] = (uint16_t) (turn << 8 | place);
	}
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
	return gj_curve_frame(axes, middle[0] - 0.47 * WIDENING * extent,
						  middle[1] - 0.47 * WIDENING * extent, WIDENING * extent, extent);
}

uint64_t
gj_curve_place_by_table(const GjCurveFrame *frame, const GjBox *box)
{
	uint32_t cells[2];
	uint64_t place = 0;
	unsigned step = 0;

	gj_curve_cells(frame, box, cells);
	for (int shift = GJ_CURVE_AXIS_BITS - 4; shift >= 0; shift -= 4)
	{
		step = steps[(step & 0x300) | (cells[0] >> shift & 15) << 4 | (cells[1] >> shift & 15)];
		place = place << 8 | (step & 0xff);
	}
	return place;
}
