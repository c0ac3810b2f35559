/*
 * weight.h
 *		The GPU memory that rows with shapes need, erring high, and cutting them up by that.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_WEIGHT_H
#define GPUJOIN_ENGINE_GEOMETRY_WEIGHT_H

#include "engine/join/join.h"

/* The bytes of a build row. */
typedef struct GjWeight
{
	double mean;
	double most;
} GjWeight;

/* The cells that were sent for a side. */
extern double gj_count_cells(const GjJoin *join, GjSide side);

/* The first looks at no row: its mean holds however the cells are made up, and it has no most. */
extern GjWeight gj_guess_weight(const GjJoin *join);
extern GjWeight gj_weigh_rows(const GjJoin *join);

/* Sets starts[0] to starts[count], which cut the build into stretches of like weight. None is
 * empty. */
extern void gj_cut_by_weight(const GjJoin *join, int64_t count, int64_t *starts);

/* How many of the probe rows from begin to before end fit in bytes. That may be none. */
extern int64_t gj_probes_that_fit(const GjJoin *join, int64_t begin, int64_t end, double bytes);

#endif
