/*
 * trial.h
 *		Trying projections on a sample, for either device.
 *
 * One sample gives the directions. Pairs of another show what each number of them would let
 * through, since the first would flatter them. A stage is GJ_PROJECTION_STEP directions.
 */
#ifndef GPUJOIN_ENGINE_PLAN_TRIAL_H
#define GPUJOIN_ENGINE_PLAN_TRIAL_H

#include "engine/plan/estimates.h"

#define GJ_TRIAL_STAGES (GJ_MAX_PROJECTED_AXES / GJ_PROJECTION_STEP)
#define GJ_TRIAL_ROWS 384 /* of each side */

typedef struct GjAxesTrial
{
	GjRun *run; /* holds the samples */
	const GjEstimates *estimates;
	const float *images; /* of the tested probe rows, and then of the build rows */

	/* Set by gj_trial_project(). */
	GjProjection projection;
	const float *projected;

	/* Set by gj_trial_count(): the share of pairs that are left after each stage. */
	double passing[GJ_TRIAL_STAGES];
} GjAxesTrial;

/* How many axes, up to most, to try for a join that would take so many seconds without. Maybe 0. */
extern int gj_trial_axes(const GjEstimates *estimates, int most, double seconds);

/* The nanoseconds of one thread to project a row. */
extern double gj_projecting(const GjEstimates *estimates, int axes);

/* Draws the tested rows. Like the next, it is false if the run has stopped. */
extern bool gj_trial_begin(GjRun *run, const GjEstimates *estimates, GjAxesTrial *trial);

/* Finds the directions, from more rows for a longer join, and projects the tested rows. */
extern bool gj_trial_project(GjAxesTrial *trial, int axes, double seconds);

/*
 * Counts the pairs that pass if the filter rounds each projected axis by about rounding. False if
 * too few are of one group to rule out a flood of them.
 */
extern bool gj_trial_count(GjAxesTrial *trial, double rounding);

/* The radius of a tested probe row, and whether it is in a tested build row's group. */
extern double gj_trial_radius(const GjAxesTrial *trial, int row);
extern bool gj_trial_in_one_group(const GjAxesTrial *trial, int row, int other);

/* The first stages, in the run's memory, or NULL if it has stopped. */
extern const GjProjection *gj_trial_keep(GjRun *run, const GjAxesTrial *trial, int stages);

/* Frees the samples, even if gj_trial_begin() failed. */
extern void gj_trial_end(GjAxesTrial *trial);

#endif
