/*
 * frame.h
 *		A plan as the CPU's filter needs it: its arithmetic, and the layout of images (images.h).
 */
#ifndef GPUJOIN_ENGINE_CPU_FRAME_H
#define GPUJOIN_ENGINE_CPU_FRAME_H

#include "engine/cpu/order.h"

#define GJ_MAX_STAGES 16
#define GJ_LINE_BYTES 64
#define GJ_MAX_TILE_ROWS 256

/* How a filter folds the axes of two images into one number. */
typedef enum GjFold
{
	GJ_FOLD_SQUARES,
	GJ_FOLD_GAPS,
	GJ_FOLD_LARGEST,
	GJ_FOLD_PRODUCTS,
	GJ_FOLD_BITS /* an axis is 32 bits of the position */
} GjFold;

typedef struct GjFrame
{
	const GjJoin *join;
	const GjPlan *plan;
	GjNorm norm;
	GjFold fold;
	bool counting;  /* pairs that are surely in are counted without a recheck */
	bool packets;   /* the tree is searched in packets (search.h) */
	int slot_bytes; /* of one value of an image: a float or a double */
	int axes;
	int stage_axes; /* the filter may give up after each stage of this many axes */
	int stages;
	int box_axes;        /* the leading axes that the tree bounds, or 0 */
	int tile_rows;       /* a power of two */
	double outer_radius; /* of the join's eps */
	double inner_radius;
	double zero_radius; /* the outer radius of an eps of 0 */

	/*
	 * After the axes, a probe image has a threshold for each stage, and so has a build image under
	 * products. If counting, a probe image ends with the threshold for being surely in.
	 */
	int build_slots;
	int probe_slots;
} GjFrame;

extern GjFrame gj_frame(const GjJoin *join, const GjPlan *plan);

/* The name of the filter's arithmetic, for EXPLAIN. */
extern const char *gj_frame_arithmetic(const GjFrame *frame);

/* The outer radius of an eps, which may be any number, in the images' units. */
extern double gj_frame_radius(const GjFrame *frame, double eps);

#endif
