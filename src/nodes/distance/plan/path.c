/*
 * path.c
 *		From a pair of relations and their join conditions to GpuDistanceJoin's paths and plan.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/adaptive/plan/native_join.h"
#include "nodes/distance/exec/distance_join.h"
#include "nodes/distance/plan/candidate.h"
#include "nodes/distance/plan/path.h"
#include "nodes/shared/errors/guards.h"
#include "support/compat.h"
#include "support/settings.h"

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	return gj_make_join_plan(path, targets, children, &gj_distance_join_methods);
}

const CustomPathMethods gj_distance_path_methods = {
	.CustomName = GJ_DISTANCE_JOIN_NAME,
	.PlanCustomPath = make_plan,
};

static const char *
sort_conditions(GjDistanceCandidate *candidate, const GjOrientation *orientation)
{
	GjJoinSides sides = gj_orientation_sides(orientation);
	GjMatchPlan *match = &candidate->match;
	List **part = &candidate->before;
	GjGuardedJoin guarded;
	List *conditions;
	List *rest;
	ListCell *cell;

	gj_sort_restrictions(orientation, &conditions, &candidate->filters);
	conditions = candidate->implied.threshold != NULL
					 ? gj_insert_implied(conditions, &candidate->implied)
					 : gj_gather_box(candidate, &sides, conditions);
	guarded = gj_begin_guards(orientation, conditions, candidate->threshold, match);
	if (!gj_force && gj_has_equality(guarded.barred_keys))
		return "A key could fail for rows that PostgreSQL may never compute it for.";
	memcpy(candidate->rels, guarded.orientation.rels, sizeof(candidate->rels));

	rest = gj_recognize_band(&sides, guarded.conditions, gj_can_fail, match);
	rest = gj_recognize_keys(&sides, rest, guarded.barred_keys, match);
	candidate->keys = list_difference_ptr(guarded.conditions, rest);
	foreach (cell, rest)
		if (lfirst(cell) == candidate->threshold)
			part = &candidate->after;
		else
			*part = lappend(*part, lfirst(cell));
	if (guarded.is_indexed)
		candidate->nearness = gj_nearness_conditions(
			candidate->threshold, match, gj_can_fail(orientation->root, candidate->before));
	return gj_finish_guards(&guarded, list_concat_copy(candidate->keys, candidate->before), match);
}

/* The guards ask for the risk of the same few expressions many times over. */
const char *
gj_sort_distance_conditions(GjDistanceCandidate *candidate, const GjOrientation *orientation)
{
	const char *volatile obstacle = NULL;

	gj_remember_risks(orientation->root);
	PG_TRY();
	{
		obstacle = sort_conditions(candidate, orientation);
	}
	PG_FINALLY();
	{
		gj_remember_risks(NULL);
	}
	PG_END_TRY();
	return obstacle;
}

void
gj_choose_distance_options(GjDistanceCandidate *candidate)
{
	GjMatchOptions *options = &candidate->match.options;
	int flags = PVC_INCLUDE_PLACEHOLDERS;
	List *used = list_make4(candidate->join->reltarget->exprs, candidate->before, candidate->after,
							candidate->filters);
	List *columns = pull_var_clause((Node *) candidate->match.positions[GJ_INNER], flags);
	bool wants_one = candidate->type == JOIN_SEMI || candidate->type == JOIN_ANTI;

	/*
	 * The nearest rows are tried first, and one that passes the conditions settles the outer row.
	 */
	options->kind =
		wants_one && !gj_bound_varies_by_pair(options->bound_kind) ? GJ_JOB_NEAREST : GJ_JOB_PAIRS;
	options->typical_k = 1;
	options->detoast = gj_bound_varies_by_pair(options->bound_kind) ||
					   gj_shares_column(columns, pull_var_clause((Node *) used, flags));
}

void
gj_complete_distance_path(CustomPath *path, const GjDistanceCandidate *candidate)
{
	path->custom_private = list_concat(
		path->custom_private,
		list_make3(makeInteger(candidate->type),
				   list_make5(candidate->keys, candidate->before, list_make1(candidate->threshold),
							  candidate->after, candidate->nearness),
				   candidate->filters));
}

/* A path with the given native join, or with none if that is NULL. */
static Path *
make_path(const GjDistanceCandidate *candidate, Path *outer, Path *inner, Path *native, int workers)
{
	CustomPath *path =
		gj_make_match_path(candidate->root, candidate->join, outer, inner, &candidate->match,
						   &candidate->time, workers, &gj_distance_path_methods);
	Cost conditions = gj_clause_cost(
		candidate->root, list_make3(candidate->before, candidate->after, candidate->filters));
	GjForecast forecast = candidate->forecast;

	path->path.total_cost += conditions * path->path.rows;
	gj_set_gates(path, gj_gating_restrictions(candidate->native));
	if (inner->parallel_workers > 0)
		forecast.build /= gj_parallel_divisor(workers);
	if (native != NULL)
		gj_attach_native_join(candidate->root, path, native, forecast);

	/* The other orientation suits the engine better than one with the bound on its inner side. */
	if (!gj_force || forecast.searches_index)
		gj_cost_like_native(path, &forecast,
							forecast.pays && !gj_may_stop_early(candidate->root) &&
								!gj_has_inner_radius(&candidate->match));
	gj_complete_distance_path(path, candidate);
	gj_note_distance_path(candidate->root, path);
	return &path->path;
}

/*
 * Adds a Gather costed by the node's own estimate of its rows. PostgreSQL assumes that a third of
 * all pairs pass a threshold, and so finds its own Gather too dear even where reading dominates.
 */
static void
add_gather_path(const GjDistanceCandidate *candidate, Path *outer, Path *inner, Path *native,
				int workers)
{
	RelOptInfo *join = candidate->join;
	double rows = candidate->work.matches;
	double saved =
		(candidate->time.build + candidate->time.probe) * (1 - 1 / gj_parallel_divisor(workers));
	GatherPath *gather;

	if (rows >= join->rows ||
		saved / GJ_SECONDS_PER_COST <= parallel_setup_cost + rows * parallel_tuple_cost)
		return;
	gather = create_gather_path(candidate->root, join,
								make_path(candidate, outer, inner, native, workers),
								join->reltarget, NULL, &rows);
	gather->path.rows = join->rows;
	add_path(join, &gather->path);
}

static Path *
plan_native_join(const GjDistanceCandidate *candidate, Path *outer, int workers)
{
	GjOrientation native = *candidate->native;

	native.keeps_inner_order = candidate->match.pacing != NIL;
	native.keys = candidate->keys;
	return gj_plan_native_join(&native, outer, workers, candidate->forecast.shares_inner);
}

static void
add_parallel_path(const GjDistanceCandidate *candidate)
{
	PlannerInfo *root = candidate->root;
	RelOptInfo *const *rels = candidate->rels;
	const GjForecast *forecast = &candidate->forecast;
	int workers = gj_force ? gj_choose_workers(root, &candidate->time, rels[GJ_OUTER])
						   : gj_forecast_workers(forecast, root, rels[GJ_OUTER], &candidate->time);
	Path *native = NULL;
	Path *outer;
	Path *inner;

	if (workers == 0 || candidate->match.pacing != NIL ||
		!gj_can_share(
			candidate->join, GJ_DISTANCE_JOIN_NAME, workers,
			gj_inner_fits(rels[GJ_INNER], candidate->work.dims, &candidate->match, true)) ||
		(outer = gj_partial_input(root, rels[GJ_OUTER], workers)) == NULL)
		return;
	if (candidate->native_join != NULL &&
		(native = plan_native_join(candidate, outer, workers)) == NULL)
		return;

	inner = forecast->shares_inner || (native != NULL && candidate->match.options.shields[GJ_INNER])
				? NULL
				: gj_partial_input(root, rels[GJ_INNER], workers);
	if (inner != NULL)
	{
		add_partial_path(candidate->join, make_path(candidate, outer, inner, native, workers));
		if (gj_force || (forecast->is_sure && !forecast->is_brief && !gj_may_stop_early(root)))
			add_gather_path(candidate, outer, inner, native, workers);
	}
	if ((inner == NULL || gj_force) &&
		(inner = get_cheapest_parallel_safe_total_inner(rels[GJ_INNER]->pathlist)) != NULL)
		add_partial_path(candidate->join, make_path(candidate, outer, inner, native, workers));
}

/*
 * Whether PostgreSQL could merge where the native plan hashes, and so leave the end of an index
 * scan unread, with a row for which the inner side's filter fails.
 */
static bool
merging_may_spare(const GjDistanceCandidate *candidate)
{
	const RelOptInfo *inner = candidate->native->rels[GJ_INNER];
	ListCell *cell;

	if (candidate->rels[GJ_INNER] == inner || !IsA(candidate->native_join, HashPath))
		return false;
	foreach (cell, inner->pathlist)
		if (((Path *) lfirst(cell))->pathkeys != NIL && ((Path *) lfirst(cell))->param_info == NULL)
			return gj_input_risk(candidate->root, inner) == GJ_RISK_REAL;
	return false;
}

/* Plans PostgreSQL's own join for the node. Returns why the node is not to be offered, or NULL. */
static const char *
add_native_join(GjDistanceCandidate *candidate)
{
	RelOptInfo *const *rels = candidate->rels;
	RelOptInfo *const *native_rels = candidate->native->rels;
	bool shares_inner = !gj_is_repeatable(candidate->root, native_rels[GJ_INNER]);
	const char *obstacle = gj_shape_obstacle(&candidate->match);

	if (obstacle != NULL)
		return obstacle;
	if (!gj_force && !gj_inner_fits(rels[GJ_INNER], candidate->work.dims, &candidate->match, false))
		return "The inner rows may not fit in gpujoin.host_memory_limit.";

	/*
	 * PostgreSQL's join gets its rows from the node's children, so those must have all their
	 * filters.
	 */
	if (rels[GJ_OUTER] != native_rels[GJ_OUTER] ||
		(shares_inner && rels[GJ_INNER] != native_rels[GJ_INNER]))
		return "A filter could fail for rows that PostgreSQL may never compute it for.";
	candidate->forecast.shares_inner = shares_inner;
	candidate->native_join = plan_native_join(candidate, rels[GJ_OUTER]->cheapest_total_path, 0);
	if (candidate->native_join == NULL)
		return "PostgreSQL has no nested loop or hash join for this order of the sides.";
	if (merging_may_spare(candidate))
		return "A filter could fail for rows that a merge join never reads.";
	return gj_forecast_distance_join(candidate) ? NULL
												: "The join is too small to repay the engine.";
}

const char *
gj_prepare_distance_join(GjDistanceCandidate *candidate, const GjOrientation *orientation)
{
	const char *obstacle = gj_orientation_obstacle(orientation);

	if (obstacle != NULL ||
		(obstacle = gj_sort_distance_conditions(candidate, orientation)) != NULL)
		return obstacle;
	gj_choose_distance_options(candidate);
	gj_estimate_distance_join(candidate);
	if (gj_wants_native_join(candidate->root, orientation->rels[GJ_INNER]))
		obstacle = add_native_join(candidate);
	return gj_force && (candidate->native_join != NULL || candidate->root->rowMarks == NIL)
			   ? NULL
			   : obstacle;
}

void
gj_add_candidate_paths(const GjDistanceCandidate *candidate)
{
	RelOptInfo *const *rels = candidate->rels;

	add_path(candidate->join,
			 make_path(candidate, rels[GJ_OUTER]->cheapest_total_path,
					   gj_whole_input(rels[GJ_INNER], candidate->match.pacing != NIL),
					   candidate->native_join, 0));
	add_parallel_path(candidate);
}

static void
consider(const GjOrientation *orientation)
{
	RelOptInfo *join = orientation->join;
	GjDistanceCandidate candidate = {
		.root = orientation->root, .join = join, .native = orientation, .type = orientation->type};
	RelOptInfo *const *rels = candidate.rels;
	const char *obstacle;

	if (gj_repeats_mirror_image(orientation) || !gj_find_threshold(&candidate, orientation))
		return;
	if (orientation->type == JOIN_FULL)
	{
		gj_consider_full_join(orientation);
		return;
	}
	obstacle = gj_prepare_distance_join(&candidate, orientation);
	if (obstacle != NULL)
	{
		gj_explain_choice(GJ_DISTANCE_JOIN_NAME, false, "%s", obstacle);
		if (gj_force && obstacle == gj_fails_before_join)
			gj_shun_join(join);
		return;
	}

	if (gj_force)
		gj_force_node(join, &gj_distance_path_methods);
	else
		gj_explain_estimates(GJ_DISTANCE_JOIN_NAME, true, rels,
							 gj_engine_seconds(&candidate.forecast, rels[GJ_OUTER]),
							 gj_native_seconds(&candidate.forecast, rels[GJ_OUTER]));
	gj_add_candidate_paths(&candidate);
}

void
gj_add_distance_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
					  JoinType type, JoinPathExtraData *extra)
{
	gj_consider_orientations(root, join, outer, inner, type, extra, consider);
}
