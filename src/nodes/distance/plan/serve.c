/*
 * serve.c
 *		Planning a subquery on a radius as a left join, or an anti join if one row will do.
 */
#include "postgres.h"

#include "optimizer/restrictinfo.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/distance/plan/candidate.h"
#include "nodes/distance/plan/serve.h"
#include "support/settings.h"

static void
forecast(GjDistanceCandidate *candidate, const GjOrientation *join)
{
	double pair = gj_distance_pair_seconds(candidate);

	gj_forecast_subquery(&candidate->forecast, join, pair);
	gj_forecast_engine(&candidate->forecast, join->root, join->rels[GJ_OUTER], join->rels[GJ_INNER],
					   &candidate->time);
	candidate->forecast.stray_pair = candidate->work.group_share * pair;
}

const char *
gj_distance_serve(const GjService *service, List *conditions, bool wants_one, CustomPath **path)
{
	GjOrientation join = service->join;
	GjDistanceCandidate candidate = {.root = join.root, .join = join.join, .native = &join};
	const char *obstacle;
	ListCell *cell;

	/* Both kinds of join keep every outer row. The node tells them apart by what it looks for. */
	join.type = candidate.type = wants_one ? JOIN_ANTI : JOIN_LEFT;
	foreach (cell, conditions)
	{
		RestrictInfo *restriction = make_simple_restrictinfo(join.root, lfirst(cell));

		restriction->is_pushed_down = false;
		join.restrictions = lappend(join.restrictions, restriction);
	}
	if (!gj_find_threshold(&candidate, &join))
		return "No condition of the subquery limits a known distance to the outer row.";
	if ((obstacle = gj_sort_distance_conditions(&candidate, &join)) != NULL)
		return obstacle;
	gj_choose_distance_options(&candidate);
	gj_estimate_distance_join(&candidate);
	if ((obstacle = gj_shape_obstacle(&candidate.match)) != NULL)
		return obstacle;
	if (!gj_force && !gj_inner_fits(join.rels[GJ_INNER], candidate.work.dims, &candidate.match,
									service->workers > 0))
		return "The inner rows may not fit in gpujoin.host_memory_limit.";
	if (service->workers > 0 && candidate.match.pacing != NIL)
		return "A position could fail for rows after the first match.";

	forecast(&candidate, &join);
	candidate.match.options.counted =
		!wants_one && service->columns == NIL && candidate.before == NIL && candidate.after == NIL;
	candidate.filters = service->filters;
	*path = gj_make_service_path(service, &candidate.match, candidate.forecast, &candidate.time,
								 &gj_distance_path_methods);
	gj_complete_distance_path(*path, &candidate);
	return NULL;
}
