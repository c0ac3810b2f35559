/*
 * cost.h
 *		What a node should take in seconds, and whether it is worth offering.
 *
 * Declared costs say little of distance functions: PostGIS's are a hundred times too high, and
 * pgvector's ignore the dimensions. So a node is first compared with the native plans in seconds.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_COST_H
#define GPUJOIN_NODES_SHARED_PLAN_COST_H

#include "nodes/shared/plan/rates.h"
#include "spellings/recognize.h"

typedef struct GjMatchWork
{
	double rows[GJ_SIDE_COUNT];
	int32 dims;
	double group_share; /* of all pairs, those with equal groups */
	double matches;     /* that the engine returns */
} GjMatchWork;

/* Seconds. Reading the children and returning rows are not included. */
typedef struct GjMatchTime
{
	double fixed;  /* to reach the engine */
	double build;  /* to store and send the inner rows, summed over all processes */
	double probe;  /* the same for the outer rows */
	double engine; /* elapsed in the engine */
} GjMatchTime;

/* The dimensions of the positions, by their type or else by their width. */
extern int32 gj_estimate_dims(PlannerInfo *root, const GjMatchPlan *match);

extern GjMatchTime gj_match_time(const GjMatchPlan *match, const GjMatchWork *work);

/* The seconds that one call of the query's own distance function takes. */
extern double gj_operator_seconds(const GjDistanceExpr *distance_expr, int32 dims);

/* The seconds that an expression takes, from its declared cost but with a cap. */
extern double gj_expression_seconds(Expr *expression);

/* Whether a join's types or its predicate suggest lines or polygons. */
extern bool gj_expects_shapes(const GjMatchPlan *match);

/* Why a node that is not forced cannot take the shapes that a side's type promises, or NULL. */
extern const char *gj_shape_obstacle(const GjMatchPlan *match);

/* Whether the inner rows are expected to fit in the memory that the node may use. */
extern bool gj_inner_fits(const RelOptInfo *inner, int32 dims, const GjMatchPlan *match,
						  bool shared);

/* Says, under gpujoin.explain_choice, what became of a node. The reason is a sentence. */
extern void gj_explain_choice(const char *node, bool offered, const char *reason, ...)
	pg_attribute_printf(3, 4);

#endif
