/*
 * cost.h
 *		The pieces from which each method's cost on each device is put together.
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

/* How many times longer the GPU takes than an H200, for work that such a unit limits. */
extern double gj_gpu_slowdown(GjGpuUnit unit);

/* Nanoseconds of one CPU thread, or of the GPU, to recheck this number of pairs. */
extern double gj_cpu_rechecking(const GjEstimates *estimates, double rechecks);
extern double gj_gpu_rechecking(const GjEstimates *estimates, double rechecks);

/* Nanoseconds to recheck this number of candidates for every probe row, and keep the nearest. */
extern double gj_cpu_ranking(const GjEstimates *estimates, double candidates);
extern double gj_gpu_ranking(const GjEstimates *estimates, double candidates);

/* Nanoseconds of one CPU thread, or of the GPU, to filter a pair by a product of so many axes. */
extern double gj_cpu_product_rate(double axes);
extern double gj_gpu_product_rate(double axes);

/* The share of all pairs that lie in the leaves that a probe row visits in a CPU tree. */
extern double gj_cpu_leaf_share(const GjEstimates *estimates);

/*
 * The cost of a whole CPU join whose matching takes one thread work nanoseconds, and whose index
 * takes this number of sorts, and maybe a tree.
 */
extern GjCost gj_cpu_total(const GjEstimates *estimates, double work, int sorts, bool tree);

/* The cost of uploading both sides to the GPU, and sorting them this number of times. */
extern GjCost gj_gpu_indexing(const GjEstimates *estimates, int sorts);

/* Nanoseconds that a kNN join on the GPU spends on launching its rounds. */
#define GJ_GPU_NEAREST_ROUNDS (8 * 150e3)

static inline double
gj_rate_at(GjRate rate, double dims)
{
	return rate.fixed + rate.per_dim * dims;
}

/* The dimensions to charge for filtering one pair. Bits are cheaper than coordinates. */
static inline double
gj_filter_dims(const GjEstimates *estimates)
{
	return estimates->norm == GJ_NORM_BITS ? estimates->join->format.dims / 16.0 : estimates->dims;
}

/* The dimensions to charge for rechecking one pair. Trigonometry is dear. */
static inline double
gj_recheck_dims(const GjEstimates *estimates)
{
	if (gj_metric_on_globe(estimates->join->format.metric))
		return 64;
	return estimates->norm == GJ_NORM_BITS ? estimates->join->format.dims / 32.0 : estimates->dims;
}

/* The probe rows that need images of their own: none if they are the build rows. */
static inline double
gj_other_probes(const GjEstimates *estimates)
{
	return estimates->join->probe.chunks == estimates->join->build.chunks ? 0 : estimates->probes;
}

/*
 * The number of rechecks if the filter sees this share of all pairs. only_doubtful leaves out the
 * true matches, which a count takes from the filter and a kNN join pays for in its ranking.
 */
static inline double
gj_rechecks(const GjEstimates *estimates, GjChoice choice, double filtered, bool only_doubtful)
{
	double passing = fmin(estimates->passing[choice.device][choice.filter], filtered);

	return estimates->pairs * (only_doubtful ? fmax(passing - estimates->matching, 0) : passing);
}

#endif
