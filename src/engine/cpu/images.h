/*
 * images.h
 *		Images (bounds.h) and their thresholds, laid out for the kernels.
 *
 * An image is a run of slots, each a float or a double: first its axes in the plan's order, then
 * what the filter compares with. A filter may stop after any stage of axes (SHORTC), since the
 * axes so far are the image of a projection, and projecting moves no two points apart.
 *
 * Build images are kept, in panels that hold one cache line of rows for each slot. Probe images
 * are made a tile at a time by the thread that needs them, and lie row by row.
 */
#ifndef GPUJOIN_CPU_IMAGES_H
#define GPUJOIN_CPU_IMAGES_H

#include "engine/cpu/order.h"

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
	bool counting; /* pairs that are surely in are counted without a recheck */
	int slot_bytes;
	int axes;
	int stage_axes;
	int stages;
	int box_axes;        /* the leading axes that the directory bounds, or 0 */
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

/* The images of build rows begin to end. */
typedef struct GjPanels
{
	char *slots;
	int64_t begin; /* a multiple of GJ_LINE_BYTES */
	int64_t end;
} GjPanels;

/* What the thresholds of one stage need to know of the axes so far. */
typedef struct GjMeasures
{
	GjImageSums sums;
	double length;
} GjMeasures;

/* The images of count probe rows. Place tile_rows holds one that meets nothing, to pad a block. */
typedef struct GjTile
{
	char *slots;

	/* For box tests: tile_rows values of each box axis, and then as many thresholds. */
	char *columns;
	GjMeasures *measures; /* of each row: for each stage, and then for the box axes */
	int64_t first;
	int count;
} GjTile;

extern GjFrame gj_frame(const GjJoin *join, const GjPlan *plan);
extern const char *gj_frame_arithmetic(const GjFrame *frame);

/* Bytes for GjPanels.slots, and for the memory of a GjTile. */
extern size_t gj_panels_bytes(const GjFrame *frame, int64_t rows);
extern size_t gj_tile_bytes(const GjFrame *frame);

extern GjTile gj_tile_at(const GjFrame *frame, char *memory);

/* Returns false if the run was stopped. */
extern bool gj_panels_fill(GjRun *run, const GjFrame *frame, const GjOrder *order,
						   GjPanels *panels);
extern void gj_tile_fill(const GjFrame *frame, const GjOrder *order, GjTile *tile);

/* Sets the thresholds of the row at a place in the tile for another eps. */
extern void gj_tile_set_eps(const GjFrame *frame, GjTile *tile, int place, double eps);

/* The outer radius of an eps, which may be any number, in the images' units. */
extern double gj_frame_radius(const GjFrame *frame, double eps);

/* Of the row at a place in the tile: its box axes, and the length of its whole image. */
extern void gj_tile_box_axes(const GjFrame *frame, const GjTile *tile, int place, double *values);
extern double gj_tile_length(const GjFrame *frame, const GjTile *tile, int place);

/* Under a filter of differences, the sum above which a pair with that row is surely out. */
extern double gj_tile_limit(const GjFrame *frame, const GjTile *tile, int place);

/* The sum above which a pair is surely further than one with the given sum and the same probe. */
extern double gj_frame_tie_sum(const GjFrame *frame, double sum, double length);

/* The box axes of a point's image, before their last rounding. */
extern void gj_image_axes(const GjFrame *frame, const GjPoint *point, double *values);

#endif
