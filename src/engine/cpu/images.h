/*
 * images.h
 *		Images (bounds.h) and their thresholds, laid out for the kernels.
 *
 * An image is a series of slots, each a float or a double: first its axes in the plan's order, then
 * what the filter compares with. A filter may stop after any stage of axes (SHORTC), since the
 * axes so far are the image of a projection, and projecting moves no two points apart.
 *
 * Build images are kept, in panels that hold one cache line of rows for each slot. Probe images
 * are made a tile at a time by the thread that needs them, and lie row by row.
 */
#ifndef GPUJOIN_ENGINE_CPU_IMAGES_H
#define GPUJOIN_ENGINE_CPU_IMAGES_H

#include "engine/cpu/frame.h"

/* The images of build rows begin to end. */
typedef struct GjPanels
{
	char *slots;
	int64_t begin; /* a multiple of GJ_LINE_BYTES */
	int64_t end;
} GjPanels;

/* What the thresholds of one stage need to know of the axes so far. */
typedef struct GjImageSize
{
	GjImageSums sums;
	double length;
} GjImageSize;

/* The images of count probe rows. An extra one, number tile_rows, meets nothing and pads blocks. */
typedef struct GjTile
{
	char *slots;

	/* For box tests: tile_rows values of each box axis, and then as many thresholds. */
	char *columns;
	char *packet; /* for a search of the tree: a cache line for each axis */

	/* Of each row: for each stage, and then for the box axes. */
	GjImageSize *sizes;
	int64_t first;
	int count;
} GjTile;

/* Bytes for GjPanels.slots, and for the memory of a GjTile. */
extern size_t gj_panels_bytes(const GjFrame *frame, int64_t rows);
extern size_t gj_tile_bytes(const GjFrame *frame);

/* Lays out an empty tile in gj_tile_bytes() of memory. */
extern GjTile gj_tile_at(const GjFrame *frame, char *memory);

/* Makes the images of the panels' rows. Returns false if the run was stopped. */
extern bool gj_panels_fill(GjRun *run, const GjFrame *frame, const GjOrder *order,
						   GjPanels *panels);

/* Makes the images and thresholds of the tile's rows. */
extern void gj_tile_fill(const GjFrame *frame, GjOrders orders, const GjPanels *panels,
						 GjTile *tile);

/* Sets the thresholds of one row of the tile for another eps. */
extern void gj_tile_set_eps(const GjFrame *frame, GjTile *tile, int tile_index, double eps);

/* Copies to values the coordinates of one row of the tile on the box axes. */
extern void gj_tile_box_axes(const GjFrame *frame, const GjTile *tile, int tile_index,
							 double *values);

/* Under a filter of differences, the sum above which a pair with a row of the tile is out. */
extern double gj_tile_limit(const GjFrame *frame, const GjTile *tile, int tile_index);

/*
 * Bounds the filter's rounding between two pairs of one probe row. If the filter computes the
 * distance d for one, the other is surely further if it computes more than d * stretch +
 * gj_tile_tie_margin(), unless that is above ceiling. The bound leaves room for working it out, and
 * its square, in the filter's type.
 */
typedef struct GjTieBound
{
	double stretch;
	double ceiling;
} GjTieBound;

extern GjTieBound gj_tie_bound(const GjFrame *frame);
extern double gj_tile_tie_margin(const GjFrame *frame, const GjTile *tile, int tile_index);

/* The box axes of a point's image, before their last rounding. */
extern void gj_image_axes(const GjFrame *frame, const GjPoint *point, double *values);

#endif
