/*
 * cost.h
 *		What each way to do a join would take on each device.
 *
 * The rates only have to rank the choices, which mostly differ by far more than one machine does
 * from another. `make bench JOBS=auto` shows how well they do.
 */
#ifndef GPUJOIN_ENGINE_PLAN_COST_H
#define GPUJOIN_ENGINE_PLAN_COST_H

#include "engine/plan/plan.h"

/* Nanoseconds before the first probe row, and for all the probes. */
typedef struct GjCost
{
	double build;
	double probe;
} GjCost;

/* Nanoseconds for one item: fixed + per_dim * dimensions. */
typedef struct GjRate
{
	double fixed;
	double per_dim;
} GjRate;

extern GjCost gj_cpu_cost(const GjEstimates *estimates, GjChoice choice);
extern GjCost gj_gpu_cost(const GjEstimates *estimates, GjChoice choice);

static inline double
gj_rate_at(GjRate rate, double dims)
{
	return rate.fixed + rate.per_dim * dims;
}

/* The dimensions that would take as long to filter, and to recheck, as the join's positions do. */
static inline double
gj_filter_dims(const GjEstimates *estimates)
{
	return estimates->norm == GJ_NORM_BITS ? estimates->join->format.dims / 16.0 : estimates->dims;
}

static inline double
gj_recheck_dims(const GjEstimates *estimates)
{
	if (gj_metric_on_sphere(estimates->join->format.metric))
		return 64;
	return estimates->norm == GJ_NORM_BITS ? estimates->join->format.dims / 32.0 : estimates->dims;
}

/* The probe rows that are not simply the build's. */
static inline double
gj_other_probes(const GjEstimates *estimates)
{
	return estimates->join->probe.chunks == estimates->join->build.chunks ? 0 : estimates->probes;
}

/* The share of pairs that a grid of so many dimensions filters. */
static inline double
gj_grid_share(const GjEstimates *estimates, int dims)
{
	return gj_join_uses(estimates->join, GJ_TECHNIQUE_SORTIDU) ? estimates->in_window[dims]
															   : estimates->in_near_cells[dims];
}

/* How often a run of at most run_rows probe rows of one cell looks at a neighbouring cell. */
static inline double
gj_grid_visits(const GjEstimates *estimates, int dims, double run_rows)
{
	double neighbours = pow(3, dims);
	double cells = estimates->groups * neighbours / estimates->in_near_cells[dims];

	/* In skewed data most cells hold far fewer rows than the mean. */
	double runs = fmin(estimates->probes, estimates->probes / run_rows + cells * exp2(dims / 2.0));

	return runs * (estimates->join->symmetric ? (neighbours + 1) / 2 : neighbours);
}

/*
 * The rechecks after filtering a share of the pairs. A matcher that counts sure pairs, or that
 * seeks the nearest, pays for those within the radius in another way.
 */
static inline double
gj_rechecks(const GjEstimates *estimates, GjChoice choice, double filtered, bool only_doubtful)
{
	double passing = fmin(estimates->passing[choice.device][choice.filter], filtered);

	return estimates->pairs * (only_doubtful ? fmax(passing - estimates->matching, 0) : passing);
}

#endif
