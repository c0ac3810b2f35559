/*
 * estimates.h
 *		What a sample of rows says about a join.
 *
 * Estimates decide how fast a join is and never what it returns: any centre, scale and order of
 * axes keep the bounds of bounds.h true.
 */
#ifndef GPUJOIN_ENGINE_PLAN_ESTIMATES_H
#define GPUJOIN_ENGINE_PLAN_ESTIMATES_H

#include "engine/join/condition.h"
#include "engine/runtime/run.h"

/* The rows under one bounding box of the directory, for estimates. */
#define GJ_ESTIMATED_TILE_ROWS 128

/*
 * Nine rows in ten get images with no coordinate above this. In halves, that leaves a factor of
 * 250 above before rows are clamped, and of four million below before they lose digits.
 */
#define GJ_TYPICAL_COORDINATE_LOG2 8
#define GJ_TYPICAL_COORDINATE (1 << GJ_TYPICAL_COORDINATE_LOG2)

/* side_rows probe rows, then as many build rows. Images are unrounded, in the order of axes[]. */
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

	/* How rows become images, as in GjPlan. */
	int *axes;
	double *centre;
	double scale;
	double length; /* of a typical image */

	double eps;        /* GjPlan.eps */
	double radius;     /* of a typical probe row, in the images' units */
	double probes;     /* rows, in all the probes */
	double group_rows; /* the build rows in a probe row's group */
	double k;          /* the neighbours that a probe row may get; 1 unless the join is kNN */

	/* The pairs within groups that a scan would look at. Later fields are shares of this number. */
	double pairs;
	double groups;   /* how many groups of equal size would give that number */
	double matching; /* within the radius */
	double passing[GJ_DEVICE_COUNT][GJ_FILTER_COUNT]; /* let through by each filter */
	double in_near_tiles;    /* in the GPU's tiles whose boxes are within the radius */
	double in_finest_window; /* in_window[] with the most axes indexed, at the typical radius */
	int directory_dims;      /* the axes that a directory may split on */
	int gpu_directory_dims;  /* those that the GPU's should, which splits each equally often */

	/* With k axes indexed: in adjacent cells, and also within the radius on the next axis. */
	double in_near_cells[GJ_MAX_GRID_DIMS + 1];
	double in_window[GJ_MAX_GRID_DIMS + 1];
} GjEstimates;

/* Samples the join, and fills in *estimates. Returns false if the run has stopped. */
extern bool gj_sample_join(GjRun *run, const GjJoin *join, GjEstimates *estimates);

/* The record of a pseudo-random row. The same index always gives the same row. */
extern const char *gj_sample_record(const GjJoin *join, const GjRows *rows, int64_t index);

/* The most cells that a grid of dims indexed axes may have along each. */
extern int gj_grid_max_cells(const GjJoin *join, int dims);

extern void gj_sort_doubles(double *values, int count);

/* The value that would be at values[rank] if they were sorted. Reorders them. */
extern double gj_select_rank(double *values, int count, int rank);

/* A record's image as in GjSample, and how far apart two of them are. */
extern void gj_sample_image(const GjEstimates *estimates, const char *record, double *image);
extern double gj_sample_distance(const GjEstimates *estimates, const double *a, const double *b);

/* Once the sample has its images, these fill in the rest of the estimates, in this order. */
extern void gj_estimate_groups(GjEstimates *estimates, const GjSample *sample);
extern bool gj_estimate_radius(GjRun *run, GjEstimates *estimates, const GjSample *sample);
extern bool gj_estimate_shares(GjRun *run, GjEstimates *estimates, const GjSample *sample);

/* GjProductBound.balance for images that are moved by this share of their length. */
extern double gj_balance_for(const GjEstimates *estimates, double rounding);

/* The same for a filter on a device. */
extern double gj_estimate_balance(const GjEstimates *estimates, GjDevice device, GjFilter filter);

#endif
