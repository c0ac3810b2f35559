/*
 * full_join.c
 *		A full join as two nodes under an Append.
 *
 * The first is the left join. The second is an anti join the other way round, which returns the
 * right rows that have no pair, with NULLs for the left columns. Each tests the filters above the
 * join on its own rows. If both stay in PostgreSQL's plan, they take twice as long as its full
 * join, so they are offered only if the engine is expected to pay.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/adaptive/plan/native_join.h"
#include "nodes/distance/plan/candidate.h"
#include "nodes/shared/node_names.h"
#include "support/compat.h"
#include "support/settings.h"

/* The Append is charged at least this share of what PostgreSQL's join adds to its inputs' cost. */
#define LEAST_SHARE 0.1

typedef struct Half
{
	GjOrientation orientation;
	GjDistanceCandidate candidate;
} Half;

static const char *
find_obstacle(const GjOrientation *full)
{
	PlannerInfo *root = full->root;

	if (full->join->pathlist == NIL)
		return "PostgreSQL makes a full join only on an equality. Add one, or write a LEFT JOIN and a NOT EXISTS with UNION ALL.";
	if (root->rowMarks != NIL)
		return "It cannot make a full join whose rows are changed or locked.";
	if (!gj_is_repeatable(root, full->rels[GJ_OUTER]) ||
		!gj_is_repeatable(root, full->rels[GJ_INNER]) ||
		contain_volatile_functions((Node *) full->restrictions))
		return "A full join reads each side twice, which a subquery or a volatile function forbids. Put that side in a MATERIALIZED WITH query.";
	return NULL;
}

/* Each half has a copy of the join's relation, so that no path of it passes for the whole join. */
static const char *
prepare_half(Half *half, const GjOrientation *full, JoinType type)
{
	GjOrientation *own = &half->orientation;
	GjOrientation all_pairs;

	*own = *full;
	own->join = gj_copy_without_paths(full->join);
	own->type = own->description.jointype = type;
	if (type == JOIN_ANTI)
	{
		own->rels[GJ_OUTER] = full->rels[GJ_INNER];
		own->rels[GJ_INNER] = full->rels[GJ_OUTER];
		own->description.min_lefthand = full->description.min_righthand;
		own->description.min_righthand = full->description.min_lefthand;
		own->description.syn_lefthand = full->description.syn_righthand;
		own->description.syn_righthand = full->description.syn_lefthand;
		own->join->rows = Min(own->join->rows, own->rels[GJ_OUTER]->rows);
	}
	half->candidate =
		(GjDistanceCandidate){.root = own->root, .join = own->join, .native = own, .type = type};

	/* PostgreSQL's full join does not stop at a row's first match, so it spares no more pairs. */
	all_pairs = *own;
	all_pairs.type = JOIN_LEFT;
	if (!gj_find_threshold(&half->candidate, &all_pairs))
		return "The threshold of a full join must suit both orders of its sides.";
	return gj_prepare_distance_join(&half->candidate, &all_pairs);
}

static Path *
best_path(const Half *half)
{
	RelOptInfo *join = half->candidate.join;

	gj_add_candidate_paths(&half->candidate);
	generate_gather_paths(half->candidate.root, join, false);
	set_cheapest(join);
	return join->cheapest_total_path;
}

/* Charges a path a share of the cost of PostgreSQL's best join so far. */
static void
charge_share(Path *path, const GjOrientation *full, double share)
{
	Cost native = ((Path *) linitial(full->join->pathlist))->total_cost;
	Cost inputs = Min(native, full->rels[GJ_OUTER]->cheapest_total_path->total_cost +
								  full->rels[GJ_INNER]->cheapest_total_path->total_cost);

	path->total_cost = inputs + Max(share, LEAST_SHARE) * (native - inputs);
	path->startup_cost = Min(path->startup_cost, path->total_cost);
}

void
gj_consider_full_join(const GjOrientation *full)
{
	const char *obstacle = find_obstacle(full);
	Half left;
	Half right;
	double ours = 0;
	double theirs = 0;
	Path *append;

	if (obstacle != NULL || (obstacle = prepare_half(&left, full, JOIN_LEFT)) != NULL ||
		(obstacle = prepare_half(&right, full, JOIN_ANTI)) != NULL)
	{
		gj_explain_choice(GJ_DISTANCE_JOIN_NAME, false, "%s", obstacle);
		return;
	}
	if (gj_force)
		gj_force_node(full->join, &gj_distance_path_methods);
	else
	{
		bool pays;

		ours = gj_engine_seconds(&left.candidate.forecast, full->rels[GJ_OUTER]) +
			   gj_engine_seconds(&right.candidate.forecast, full->rels[GJ_INNER]);
		theirs = gj_native_seconds(&left.candidate.forecast, full->rels[GJ_OUTER]);
		pays = left.candidate.forecast.pays && GJ_LEAST_GAIN * ours < theirs &&
			   !gj_may_stop_early(full->root);
		gj_explain_estimates(GJ_DISTANCE_JOIN_NAME, pays, full->rels, ours, theirs);
		if (!pays)
			return;
	}
	append =
		gj_append_path(full->root, full->join, list_make2(best_path(&left), best_path(&right)));
	if (!gj_force)
		charge_share(append, full, ours / theirs);
	add_path(full->join, append);
}
