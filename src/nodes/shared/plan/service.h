/*
 * service.h
 *		The path of a node that serves a subquery, as ../exec/serving.h describes it.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_SERVICE_H
#define GPUJOIN_NODES_SHARED_PLAN_SERVICE_H

#include "nodes/shared/plan/orientation.h"

/* A left join of a path's rows with a subquery's table, which takes that path's place. */
typedef struct GjService
{
	GjOrientation join; /* without restrictions; its root shows whether rows may be left unread */
	Path *outer;
	Path *inner;
	int workers;
	PathTarget *target;
	List *filters; /* of the outer rows, which the node takes over from that path */
	List *params;  /* the match's served_params, served_arguments and served_columns */
	List *arguments;
	List *columns;
	int param;             /* the match's service_param */
	bool is_certain;       /* the subquery is run for every outer row */
	bool may_reorder;      /* the node may return its outer rows in any order */
	bool needs_whole_read; /* to read the outer rows ahead does harm if some may never be wanted */
} GjService;

/* gj_make_match_path() for a service. The path has the outer one's costs, rows and order. */
extern CustomPath *gj_make_service_path(const GjService *service, const GjMatchPlan *match,
										GjForecast forecast, const GjMatchTime *time,
										const CustomPathMethods *methods);

#endif
