/*
 * outliers.h
 *		Private to this folder: holding back the inner rows with the largest radii.
 *
 * Every probe looks as far as the largest radius that the engine has. So the build keeps the
 * largest until it has seen the rest, and makes unsupported rows of any that lie far above them.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_OUTLIERS_H
#define GPUJOIN_NODES_SHARED_EXEC_OUTLIERS_H

#include "nodes/shared/exec/side.h"

#define GJ_MOST_OUTLIERS 32

typedef struct GjHeldRow
{
	double radius;
	HeapTuple tuple;
} GjHeldRow;

/* Begins as zeros, but for its context. */
typedef struct GjOutliers
{
	MemoryContext context;
	GjHeldRow rows[GJ_MOST_OUTLIERS + 1]; /* the largest radius first */
	int count;
	double usual;     /* the largest radius of the rows that were let through */
	int64 usual_rows; /* and their number */
	HeapTuple loaded; /* the row that is in the scan tuple, or NULL */
} GjOutliers;

/* Keeps a copy of the side's row in the scan tuple, if its radius is large. Returns whether so. */
extern bool gj_outliers_hold(GjOutliers *outliers, const GjMatchSide *side, double radius);

/* Moves the held row with the least radius into the scan tuple, until the next call. */
extern void gj_outliers_release(GjOutliers *outliers, GjMatchSide *side);

/* After the last row: how many of the held rows, from the largest down, to keep from the engine. */
extern int gj_outliers_count(const GjOutliers *outliers);

#endif
