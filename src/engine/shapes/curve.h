/*
 * curve.h
 *		An order in which neighbours tend to follow each other: the place on a Hilbert curve.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_CURVE_H
#define GPUJOIN_ENGINE_SHAPES_CURVE_H

#include "engine/shapes/boxes.h"

#define GJ_CURVE_BITS 56 /* of a place on the curve */

/* A square that the curve fills. Whatever lies outside it counts as on its edge. */
typedef struct GjCurveFrame
{
	int axes;
	double low[2];
	double scale;
	double extent; /* of most of the data that the frame was fitted to */
} GjCurveFrame;

/* A frame for the boxes that lie within one. */
extern GjCurveFrame gj_curve_within(const GjBox *box, int axes);

/*
 * A frame for data of which these boxes are a sample, at most GJ_CURVE_SAMPLE. A few far outliers
 * do not coarsen it.
 */
#define GJ_CURVE_SAMPLE 512
extern GjCurveFrame gj_curve_fitted(const GjBox *sample, int count, int axes);

/* The place of a box's centre. */
extern uint64_t gj_curve_place(const GjCurveFrame *frame, const GjBox *box);

/* Sorts values, and returns their median. */
extern double gj_sort_to_median(double *values, int count);

#endif
