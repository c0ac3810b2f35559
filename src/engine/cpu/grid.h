/*
 * grid.h
 *		The stencil of a sparse grid: the cells that are adjacent to any one cell.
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

/* A symmetric join gets only the half of the stencil with keys that are not smaller. */
extern void gj_stencil_init(GjStencil *stencil, const GjGrid *grid, bool symmetric);

#endif
