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
	char *packet;         /* for a search of the tree: a cache line for each axis */
	GjMeasures *measures; /* of each row: for each stage, and then for the box axes */
	int64_t first;
	int count;
} GjTile;

/* Bytes for GjPanels.slots, and for the memory of a GjTile. */
extern size_t gj_panels_bytes(const GjFrame *frame, int64_t rows);
extern size_t gj_tile_bytes(const GjFrame *frame);

extern GjTile gj_tile_at(const GjFrame *frame, char *memory);

/* Returns false if the run was stopped. */
extern bool gj_panels_fill(GjRun *run, const GjFrame *frame, const GjOrder *order,
						   GjPanels *panels);
extern void gj_tile_fill(const GjFrame *frame, GjOrders orders, const GjPanels *panels,
						 GjTile *tile);

/* Sets the thresholds of the row at a place in the tile for another eps. */
extern void gj_tile_set_eps(const GjFrame *frame, GjTile *tile, int place, double eps);

/* Of the row at a place in the tile: its box axes. */
extern void gj_tile_box_axes(const GjFrame *frame, const GjTile *tile, int place, double *values);

/* Under a filter of differences, the sum above which a pair with that row is surely out. */
extern double gj_tile_limit(const GjFrame *frame, const GjTile *tile, int place);

/*
 * Take two pairs of one probe row, and their distances as the filter computes them. If the first is
 * d, the second is surely further when it is above d * stretch + the row's slack, unless that is
 * above reach. There is room to work this out, and its square, in the filter's type.
 */
typedef struct GjTieBound
{
	double stretch;
	double reach;
} GjTieBound;

extern GjTieBound gj_tie_bound(const GjFrame *frame);
extern double gj_tile_tie_slack(const GjFrame *frame, const GjTile *tile, int place);

/* The box axes of a point's image, before their last rounding. */
extern void gj_image_axes(const GjFrame *frame, const GjPoint *point, double *values);

#endif
