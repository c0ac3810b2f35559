/*
 * aggregation.h
 *		What a query aggregates, and the plan above a node that computes partial aggregates.
 *
 * A fused node's scan tuple ends with the aggregates, in their partial states. It may return a
 * group any number of times, but none that has no row. PostgreSQL's own Agg combines the states,
 * and so decides the results' types, the groups' equality, HAVING, and what no rows give.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_AGGREGATION_H
#define GPUJOIN_NODES_SHARED_PLAN_AGGREGATION_H

#include "nodes/pathnodes.h"

typedef struct GjAggregation
{
	PlannerInfo *root;
	RelOptInfo *input;
	RelOptInfo *output;
	GroupPathExtraData *extra;

	PathTarget *columns; /* what is grouped by, and the columns that depend on that */
	List *aggregates;    /* Aggrefs, each once */
	double groups;       /* estimated */
	bool fused;          /* a path has been added */
} GjAggregation;

/* Fills in columns, aggregates and groups. Returns why no join can fuse them, or NULL. */
extern const char *gj_describe_aggregation(GjAggregation *aggregation);

/* An aggregate's argument, or NULL if it is count(*) or comes to the same. */
extern Expr *gj_aggregate_argument(const Aggref *aggregate);

/* Whether every aggregate is a count of rows or of a column. */
extern bool gj_only_counts(const GjAggregation *aggregation);

/* The Vars and PlaceHolderVars of an expression, or of a list of them. */
extern List *gj_columns_in(void *expressions);

/* Whether rel returns every column that the expressions use. */
extern bool gj_has_columns(const RelOptInfo *rel, void *expressions);

/*
 * Gives a path the columns and the aggregates as its target, and adds the cost of returning so many
 * rows. Returns the aggregates for its scan tuple, which are partial.
 */
extern List *gj_set_fused_target(const GjAggregation *aggregation, Path *path, double rows);

/* Puts a Gather, if needed, and the final Agg above a fused path, and offers the result. */
extern void gj_add_fused_path(GjAggregation *aggregation, Path *path);

#endif
