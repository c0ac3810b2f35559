/*
 * service.c
 *		Making a path that can be put into a finished tree of paths.
 */
#include "postgres.h"

#include "nodes/shared/plan/service.h"

/* The forecast for a subquery that may hardly ever run, so that only a trial can start a job. */
#define UNKNOWN_ROW_SECONDS 1e-9

CustomPath *
gj_make_service_path(const GjService *service, const GjMatchPlan *match, GjForecast forecast,
					 const GjMatchTime *time, const CustomPathMethods *methods)
{
	GjMatchPlan served = *match;
	Path *inner =
		match->pacing != NIL ? gj_whole_input(service->join.rels[GJ_INNER], true) : service->inner;
	CustomPath *custom;

	if (!service->is_certain)
	{
		forecast.is_sure = false;
		forecast.native_start = 0;
		forecast.native_row = UNKNOWN_ROW_SECONDS;
	}
	if (inner->parallel_workers > 0)
		forecast.build /= gj_parallel_divisor(service->workers);
	forecast.most_results = 1;
	forecast.is_for_cursor = gj_is_for_cursor(service->join.root);
	served.options.forecast = forecast;
	served.options.serves = true;
	served.options.needs_whole_read |= service->needs_whole_read;
	served.options.service_param = service->param;
	served.served_params = service->params;
	served.served_arguments = service->arguments;
	served.served_columns = service->columns;

	custom = gj_make_match_path(service->join.root, service->join.join, service->outer, inner,
								&served, time, service->workers, methods);
	custom->path.pathtarget = service->target;
	custom->path.pathkeys = service->outer->pathkeys;
	custom->path.rows = service->outer->rows;
	custom->path.startup_cost = service->outer->startup_cost;
	custom->path.total_cost = service->outer->total_cost;
	return custom;
}
