/*
 * grid.h
 *		Finding candidates in the adjacent cells of a sparse grid.
 *
 * A scan is a grid of no dimensions.
 */
#ifndef GPUJOIN_ENGINE_CPU_GRID_H
#define GPUJOIN_ENGINE_CPU_GRID_H

#include "engine/join/join.h"

#define GJ_MAX_GRID_LINES 243 /* 3 ^ (GJ_MAX_GRID_DIMS - 1) */

/* Up to three adjacent cells along the last axis. Their keys, and rows, are consecutive. */
typedef struct GjGridLine
{
	int64_t offset; /* from the probe cell's key to that of the middle cell */
	uint32_t steps; /* bit 2i: one cell down on axis i; bit 2i + 1: one cell up */
} GjGridLine;

typedef struct GjStencil
{
	const GjGrid *grid;
	int line_count;
	GjGridLine lines[GJ_MAX_GRID_LINES];
} GjStencil;

extern void gj_stencil_init(GjStencil *stencil, const GjGrid *grid, bool symmetric);

#endif
