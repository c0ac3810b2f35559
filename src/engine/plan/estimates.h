/*
 * estimates.h
 *		What a sample of rows says about a join.
 *
 * A survey decides how fast a join is and never what it returns: any centre, scale and order of
 * axes keep the bounds of bounds.h true.
 */
#ifndef GPUJOIN_ENGINE_PLAN_ESTIMATES_H
#define GPUJOIN_ENGINE_PLAN_ESTIMATES_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/* The rows under one bounding box of the directory, for estimates. */
#define GJ_ESTIMATED_TILE_ROWS 128

/* Images of probe rows, then of as many build rows, before rounding and in the order of axes[]. */
typedef struct GjSample
{
	int side_rows;
	double *images;
	int64_t *groups;
} GjSample;

typedef struct GjEstimates
{
	const GjJoin *join;
	GjNorm norm;
	int dims; /* of a point; 0 under BITS */

	/* The frame, as in GjPlan. */
	int *axes;
	double *centre;
	double scale;
	double length; /* of a typical image */

	double eps;        /* GjPlan.eps */
	double radius;     /* of a typical probe row, in the images' units */
	double probes;     /* rows, in all the probes */
	double group_rows; /* the build rows in a probe row's group */
	double k;          /* the nearest that a probe row may get, or 1 in other joins */

	/* The pairs within groups that a scan would look at. What follows are shares of them. */
	double pairs;
	double groups; /* how many groups of equal size would give that number */
	double matching;
	double passing[GJ_DEVICE_COUNT][GJ_FILTER_COUNT];
	double in_near_tiles;
	double in_finest_window; /* in_window[] with all the axes that it has, at the typical radius */
	int directory_dims;

	/* With k axes indexed: in adjacent cells, and also within the radius on the next axis. */
	double in_near_cells[GJ_MAX_GRID_DIMS + 1];
	double in_window[GJ_MAX_GRID_DIMS + 1];
} GjEstimates;

extern bool gj_sample_join(GjRun *run, const GjJoin *join, GjEstimates *estimates);

/* The record of the index-th of a fixed series of random rows. */
extern const char *gj_sample_record(const GjJoin *join, const GjRows *rows, int64_t index);

/* The most cells that the grid may have along one of so many indexed axes. */
extern int gj_grid_max_cells(const GjJoin *join, int dims);

extern void gj_sort_doubles(double *values, int count);

/* The value that would be at a rank if they were sorted. Reorders them. */
extern double gj_select_rank(double *values, int count, int rank);

/* A record's image as in GjSample, and how far apart two of them are. */
extern void gj_sample_image(const GjEstimates *estimates, const char *record, double *image);
extern double gj_sample_distance(const GjEstimates *estimates, const double *a, const double *b);

/* Once the frame is known, these fill in the rest of a survey, in this order. */
extern void gj_estimate_groups(GjEstimates *estimates, const GjSample *sample);
extern bool gj_estimate_radius(GjRun *run, GjEstimates *estimates, const GjSample *sample);
extern bool gj_estimate_shares(GjRun *run, GjEstimates *estimates, const GjSample *sample);

/* GjProductBound.balance for a filter on a device. */
extern double gj_estimate_balance(const GjEstimates *estimates, GjDevice device, GjFilter filter);

#endif
