/*
 * path.c
 *		From a pair of relations and their join conditions to GpuHashJoin's paths and plan.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "nodes/adaptive/plan/native_join.h"
#include "nodes/hash/exec/hash_join.h"
#include "nodes/hash/plan/path.h"
#include "nodes/shared/errors/guards.h"
#include "support/settings.h"

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	return gj_make_join_plan(path, targets, children, &gj_hash_join_methods);
}

static const CustomPathMethods path_methods = {
	.CustomName = GJ_HASH_JOIN_NAME,
	.PlanCustomPath = make_plan,
};

/* Gives a path PostgreSQL's own join, and returns false if that cannot be done. */
static bool
attach_native_join(const GjHashCandidate *candidate, CustomPath *path, Path *outer, Path *inner)
{
	const GjOrientation *native = &candidate->native;
	int workers = path->path.parallel_workers;
	GjForecast forecast = candidate->forecast;
	Path *join;

	/* Fused aggregates keep no outer row, so after a failure the outer plan is run again. */
	forecast.shares_inner = !gj_is_repeatable(native->root, native->rels[GJ_INNER]);
	if (memcmp(native->rels, candidate->orientation.rels, sizeof(native->rels)) != 0 ||
		((forecast.shares_inner || candidate->match.options.shields[GJ_INNER]) &&
		 inner->parallel_workers > 0) ||
		(candidate->fused_rows > 0 && !gj_is_repeatable(native->root, native->rels[GJ_OUTER])) ||
		(join = gj_plan_native_join(native, outer, workers, forecast.shares_inner)) == NULL)
		return false;
	if (inner->parallel_workers > 0)
		forecast.build /= gj_parallel_divisor(workers);
	gj_attach_native_join(native->root, path, join, forecast);
	return true;
}

/* Adds a path to a list, unless the node could not fall back on PostgreSQL's own join. */
static List *
append_path(List *paths, const GjHashCandidate *candidate, Path *outer, Path *inner, int workers)
{
	const GjOrientation *orientation = &candidate->orientation;
	const GjHashKeys *keys = &candidate->keys;
	CustomPath *path =
		gj_make_match_path(orientation->root, orientation->join, outer, inner, &candidate->match,
						   &candidate->time, workers, &path_methods);
	Cost conditions =
		gj_clause_cost(orientation->root, list_make2(keys->others, candidate->filters));
	double pairs = Min(candidate->pairs / gj_parallel_divisor(workers), path->path.rows);

	/* A forced node may do without, but a partial inner path always has a whole one beside it. */
	if (gj_wants_native_join(orientation->root, NULL) &&
		!attach_native_join(candidate, path, outer, inner) &&
		(!gj_force || inner->parallel_workers > 0))
		return paths;

	/* candidate->time includes returning the pairs, so take out the usual cost of a row. */
	path->path.total_cost += (conditions - GJ_ROW_COST) * path->path.rows +
							 gj_clause_cost(orientation->root, keys->rechecks) * pairs;
	path->custom_private = list_concat(
		path->custom_private,
		list_make4(makeInteger(orientation->type), keys->widths,
				   list_make3(keys->equalities, keys->rechecks, keys->others), candidate->filters));
	return lappend(paths, path);
}

List *
gj_hash_join_paths(const GjHashCandidate *candidate)
{
	PlannerInfo *root = candidate->orientation.root;
	RelOptInfo *const *rels = candidate->orientation.rels;
	int workers = candidate->workers;
	List *paths = append_path(NIL, candidate, rels[GJ_OUTER]->cheapest_total_path,
							  rels[GJ_INNER]->cheapest_total_path, 0);
	Path *outer;
	Path *inner;

	if (!gj_can_share(candidate->orientation.join, GJ_HASH_JOIN_NAME, workers,
					  gj_hash_inner_fits(candidate, true)) ||
		(outer = gj_partial_input(root, rels[GJ_OUTER], workers)) == NULL)
		return paths;
	if ((inner = gj_partial_input(root, rels[GJ_INNER], workers)) != NULL)
		paths = append_path(paths, candidate, outer, inner, workers);
	if ((inner = get_cheapest_parallel_safe_total_inner(rels[GJ_INNER]->pathlist)) != NULL)
		paths = append_path(paths, candidate, outer, inner, workers);
	return paths;
}

static bool
has_distance_path(const RelOptInfo *join)
{
	ListCell *cell;

	foreach (cell, join->pathlist)
		if (IsA(lfirst(cell), CustomPath) &&
			strcmp(((CustomPath *) lfirst(cell))->methods->CustomName, GJ_DISTANCE_JOIN_NAME) == 0)
			return true;
	return false;
}

/* Finds the keys that are safe to compute. Returns why the join risks a new error, or NULL. */
static const char *
guard_conditions(GjHashCandidate *candidate, List *conditions)
{
	GjJoinSides sides = gj_orientation_sides(&candidate->orientation);
	GjMatchPlan *match = &candidate->match;
	GjGuardedJoin guarded = gj_begin_guards(&candidate->orientation, conditions, NULL, match);

	/* The estimates leave out a postponed filter, and an equality that is not hashed. */
	if (!gj_force && (gj_has_equality(guarded.barred_keys) ||
					  list_length(guarded.conditions) > list_length(conditions)))
		return "A key or a filter could fail for rows that PostgreSQL may never compute it for.";
	if (!gj_recognize_hash_keys(&sides, guarded.conditions, guarded.barred_keys, &candidate->keys))
		return "Each key could fail for rows that PostgreSQL may never compute it for.";
	candidate->orientation = guarded.orientation;
	candidate->native.keys = candidate->keys.equalities;
	memcpy(match->groups, candidate->keys.parts, sizeof(match->groups));
	return gj_finish_guards(&guarded, NIL, match);
}

static const char *
find_obstacle(GjHashCandidate *candidate, List *conditions)
{
	const char *obstacle = gj_orientation_obstacle(&candidate->orientation);

	if (obstacle != NULL)
		return obstacle;
	if (candidate->orientation.root->rowMarks != NIL)
		return "The query locks or changes rows.";
	if (gj_gating_restrictions(&candidate->orientation) != NIL)
		return "One of the join's conditions refers to neither side.";
	if (has_distance_path(candidate->orientation.join))
		return GJ_DISTANCE_JOIN_NAME " can apply the keys and the distance together.";
	if ((obstacle = guard_conditions(candidate, conditions)) != NULL)
		return obstacle;
	gj_estimate_hash_join(candidate);
	if (gj_force)
		return NULL;
	if (!gj_expects_gpu())
		return "It needs a GPU, and there is none or gpujoin.device rules it out.";
	if (!gj_hash_inner_fits(candidate, false))
		return "The inner rows may not fit in gpujoin.host_memory_limit.";
	return NULL;
}

static void
consider(const GjOrientation *orientation)
{
	GjHashCandidate candidate = {*orientation, *orientation, .match.options.kind = GJ_JOB_HASH};
	GjJoinSides sides = gj_orientation_sides(orientation);
	List *conditions;
	const char *obstacle;
	ListCell *cell;

	gj_sort_restrictions(orientation, &conditions, &candidate.filters);
	obstacle = gj_recognize_hash_keys(&sides, conditions, NIL, &candidate.keys)
				   ? find_obstacle(&candidate, conditions)
				   : "No condition of the join is an equality of its two sides that can be hashed.";
	if (obstacle != NULL)
	{
		gj_explain_choice(GJ_HASH_JOIN_NAME, false, "%s", obstacle);
		return;
	}

	gj_note_hash_candidate(&candidate);
	if (gj_force)
		gj_force_node(orientation->join, &path_methods);
	else if (!gj_hash_join_pays(&candidate))
		return;
	foreach (cell, gj_hash_join_paths(&candidate))
		(((Path *) lfirst(cell))->parallel_aware ? add_partial_path : add_path)(orientation->join,
																				lfirst(cell));
}

void
gj_add_hash_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
				  JoinType type, JoinPathExtraData *extra)
{
	gj_consider_orientations(root, join, outer, inner, type, extra, consider);
}
