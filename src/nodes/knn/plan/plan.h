/*
 * plan.h
 *		A legal GpuKnnJoin: offering its paths, and making its plan.
 */
#ifndef GPUJOIN_NODES_KNN_PLAN_PLAN_H
#define GPUJOIN_NODES_KNN_PLAN_PLAN_H

#include "nodes/extensible.h"

#include "nodes/knn/plan/order.h"
#include "nodes/shared/plan/service.h"

typedef struct GjKnnJoin
{
	JoinType type;
	const GjKnnQuery *query;
	const GjKnnOrder *order;
	List *join_filter; /* decides whether a row is matched */
	List *quals;       /* of the rows that an outer join makes */
	bool keeps_order;  /* of the outer rows, even if the path has no pathkeys */
} GjKnnJoin;

extern const CustomPathMethods gj_knn_path_methods;

/* The neighbours that the node finds for an average outer row, if the limit is k. */
extern double gj_knn_mean_limit(const RelOptInfo *rel, const GjKnnJoin *join, double k,
								double outer_rows);

/* Packs a join into a path from gj_make_match_path(), whose pathkeys must be set already. */
extern void gj_knn_complete_path(CustomPath *path, const GjKnnJoin *join);

/* Adds the paths for a join with a lateral subquery, whose table is inner. */
extern void gj_knn_offer(const GjOrientation *native, RelOptInfo *inner, const GjKnnJoin *join);

/* Whether the query wants only columns of a subquery, or its whole row as a record. */
extern bool gj_knn_has_plain_target(const RelOptInfo *lateral);

/* Sets *path to a node that serves a subquery. Returns why it cannot, or NULL. */
extern const char *gj_knn_serve(GjService *service, const GjKnnQuery *query, RelOptInfo *lateral,
								CustomPath **path);

#endif
