/*
 * forecast.h
 *		What the planner expects of a node that can choose at run time, and what it charges for one.
 *
 * Such a node is never much slower than its native join, so it costs a little less than that join.
 * The planner then puts it just where it would have put the join, in the same orientation.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_PLAN_FORECAST_H
#define GPUJOIN_NODES_ADAPTIVE_PLAN_FORECAST_H

#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/plan/orientation.h"

/* Sets native_start and native_row for a native join, given the seconds of testing one pair. */
extern void gj_forecast_native_join(GjForecast *forecast, const Path *native, double group_share,
									double pair_seconds);

/* The same for a subquery on a radius, which PostgreSQL runs for each outer row. */
extern void gj_forecast_subquery(GjForecast *forecast, const GjOrientation *join,
								 double pair_seconds);

/* Sets the rest, from the node's estimates. inner is the relation that the node builds. */
extern void gj_forecast_engine(GjForecast *forecast, PlannerInfo *root, RelOptInfo *outer,
							   RelOptInfo *inner, const GjMatchTime *time);

/* The seconds of the whole join each way, as gpujoin.explain_choice reports them. */
extern double gj_native_seconds(const GjForecast *forecast, const RelOptInfo *outer);
extern double gj_engine_seconds(const GjForecast *forecast, const RelOptInfo *outer);

/* How many times its estimated rows a relation could have, if the statistics mislead. */
extern double gj_row_slack(PlannerInfo *root, RelOptInfo *rel);

/* A native join that takes less, with all that slack, does not get a node. */
#define GJ_LEAST_NATIVE_SECONDS 3e-3

/*
 * The workers for a node's partial path, or 0 for none. It gets more than PostgreSQL's own plan
 * would have only if the join is sure to repay their launch.
 */
extern int gj_forecast_workers(const GjForecast *forecast, PlannerInfo *root, RelOptInfo *outer,
							   const GjMatchTime *time);

/* Replaces the costs of a path that has a native join by a share of that join's. */
extern void gj_cost_like_native(CustomPath *custom, const GjForecast *forecast, bool is_favoured);

#endif
