/*
 * offer.c
 *		Estimating GpuKnnJoin and the nested loop that it keeps at hand, and adding its paths.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/adaptive/plan/native_join.h"
#include "nodes/index_scan/plan/path.h"
#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/plan/guards.h"
#include "nodes/knn/plan/native_plan.h"
#include "nodes/knn/plan/plan.h"
#include "nodes/shared/errors/guards.h"
#include "spellings/nearest_subquery.h"
#include "support/settings.h"

#define UNKNOWN_LIMIT 10

typedef struct Offer
{
	PlannerInfo *root;
	RelOptInfo *rel;
	RelOptInfo *outer;
	RelOptInfo *inner;
	const GjKnnJoin *join;
	GjMatchPlan match;
	const GjOrientation *native; /* the join with the subquery; NULL if the node is to have none */
	GjForecast forecast;
	int32 dims;
	double k;
	GjMatchTime time;
} Offer;

static Node *
look_into_table(Node *node, void *table)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, look_into_table, table);
	return (Node *) get_tle_by_resno(((Query *) table)->targetList, ((Var *) node)->varattno)->expr;
}

/* The match with one side's position on both sides, as each has statistics in its own query. */
static GjMatchPlan
self_join_of(const Offer *offer, GjSide side)
{
	GjMatchPlan match = offer->match;
	Node *position = (Node *) match.positions[side];

	if (side == GJ_INNER)
		position = look_into_table(position, offer->inner->subroot->parse);
	match.positions[GJ_INNER] = match.positions[GJ_OUTER] = (Expr *) position;
	return match;
}

static double
estimate_limit(PlannerInfo *root, Expr *limit, double if_null, double if_unknown)
{
	const Const *value = (Const *) estimate_expression_value(root, (Node *) limit);

	if (!IsA(value, Const))
		return if_unknown;
	return value->constisnull ? if_null : (double) Max(DatumGetInt64(value->constvalue), 0);
}

/* The node's filters without the hashed equalities, which come first and hardly ever reject. */
static List *
backend_filters(const GjKnnQuery *query, const GjKnnOrder *order)
{
	int exact = list_length(query->filters) - list_length(order->threshold) -
				list_length(order->filters) - (order->match.options.key_relation != 0) -
				order->match.options.band.conditions;

	return list_copy_tail(order->filters, list_length(order->match.groups[GJ_INNER]) - exact);
}

static void
estimate_time(Offer *offer)
{
	const GjKnnQuery *query = offer->join->query;
	const GjKnnOrder *order = offer->join->order;
	List *in_backend = backend_filters(query, order);
	List *in_engine =
		list_difference_ptr(list_difference_ptr(query->filters, in_backend), order->threshold);
	double inner_rows = offer->inner->rows;
	double outer_rows = offer->outer->rows;
	double k = Min(estimate_limit(offer->root, query->offset, 0, 0) +
					   estimate_limit(offer->root, query->count, inner_rows, UNKNOWN_LIMIT),
				   inner_rows);
	GjMatchWork work = {.rows = {[GJ_INNER] = inner_rows, [GJ_OUTER] = outer_rows},
						.dims = offer->dims,
						.group_share =
							gj_pair_share(offer->root, offer->outer, offer->inner, in_engine)};
	double kept = gj_pair_share(offer->root, offer->outer, offer->inner, in_backend);
	double asked;

	k = gj_knn_mean_limit(offer->rel, offer->join, k, Max(outer_rows, 1));
	asked = (k + 2) / Max(kept, 1e-9);
	asked = Min(asked, Max(inner_rows * work.group_share, 1));
	work.matches = outer_rows * asked;

	offer->k = k;
	offer->forecast.stray_pair =
		work.group_share * (GJ_SORTED_ROW_SECONDS +
							gj_operator_seconds(&order->match.options.distance_expr, offer->dims));
	offer->match.options.inner_is_needed = work.matches >= 2 * inner_rows;
	offer->match.options.typical_k = (int64) ceil(asked);
	offer->time = gj_match_time(&offer->match, &work);
	offer->time.probe +=
		work.matches * (GJ_CANDIDATE_SECONDS + (order->filters != NIL ? GJ_FILTER_SECONDS : 0));

	/* A query that selects the distance may have it computed again for each neighbour. */
	offer->time.probe +=
		outer_rows * k *
		(GJ_NEIGHBOR_SECONDS +
		 (list_member(query->outputs, linitial(query->sort_keys))
			  ? gj_operator_seconds(&order->match.options.distance_expr, offer->dims)
			  : 0));
}

/* The node's cost without that of reading the outer rows, which the nested loop does too. */
static Cost
own_cost(const Offer *offer)
{
	const GjMatchTime *time = &offer->time;

	return offer->inner->cheapest_total_path->total_cost +
		   (time->build + time->probe + time->engine) / GJ_SECONDS_PER_COST;
}

/*
 * scale applies to the costs of a forced node. Returns NULL if there is no native join to be had.
 */
static Path *
make_path(const Offer *offer, Path *outer, Path *inner, int workers, double scale)
{
	const GjKnnJoin *join = offer->join;
	CustomPath *custom = gj_make_match_path(offer->root, offer->rel, outer, inner, &offer->match,
											&offer->time, workers, &gj_knn_path_methods);
	Path *path = &custom->path;
	double neighbors = offer->outer->rows * offer->k / gj_parallel_divisor(workers);
	Cost outer_cost = outer->total_cost;
	Cost conditions = gj_clause_cost(offer->root, list_make2(join->join_filter, join->quals));
	GjForecast forecast = offer->forecast;
	Path *native;

	path->pathkeys = build_join_pathkeys(offer->root, offer->rel, join->type, outer->pathkeys);
	gj_knn_complete_path(custom, join);
	path->total_cost = outer_cost + (path->total_cost - outer_cost) * scale;
	path->startup_cost = Min(path->startup_cost * scale, path->total_cost);

	path->total_cost += conditions * Min(neighbors, path->rows);
	if (offer->native == NULL)
		return path;

	if ((native = gj_plan_native_join(offer->native, outer, workers, false)) == NULL)
		return NULL;
	if (inner->parallel_workers > 0)
		forecast.build /= gj_parallel_divisor(workers);
	gj_attach_native_join(offer->root, custom, native, forecast);
	if (!gj_force)
		gj_cost_like_native(custom, &forecast, forecast.pays && !gj_may_stop_early(offer->root));
	return path;
}

static bool
is_parallel_safe_join(const Offer *offer)
{
	const GjKnnQuery *query = offer->join->query;
	List *of_subquery =
		list_make5(query->sort_keys, query->filters, query->outputs, query->offset, query->count);

	return offer->outer->consider_parallel && offer->inner->consider_parallel &&
		   (offer->native == NULL ||
			gj_native_plan_suits_workers(offer->root, offer->native->rels[GJ_INNER])) &&
		   is_parallel_safe(offer->root,
							(Node *) list_make4(of_subquery, offer->join->join_filter,
												offer->join->quals, offer->rel->reltarget->exprs));
}

static bool
has_column_for(const RelOptInfo *rel, const PathKey *key)
{
	ListCell *cell;

	foreach (cell, rel->reltarget->exprs)
		if (find_ec_member_matching_expr(key->pk_eclass, lfirst(cell), rel->relids) != NULL)
			return true;
	return false;
}

/*
 * The first keys of the order that the query needs, as far as they are columns of the outer rows.
 */
static List *
useful_outer_order(const Offer *offer)
{
	List *keys = NIL;
	ListCell *cell;

	foreach (cell, IS_OTHER_REL(offer->outer) ? NIL : offer->root->query_pathkeys)
	{
		if (!has_column_for(offer->outer, lfirst(cell)))
			break;
		keys = lappend(keys, lfirst(cell));
	}
	return keys;
}

/* Adds a path over outer rows in that order, which spares sorting k times as many afterwards. */
static void
add_ordered_path(const Offer *offer)
{
	Path *outer = offer->outer->cheapest_total_path;
	List *keys = gj_force ? NIL : useful_outer_order(offer);
	Path *ordered;
	Path *path;

	if (keys == NIL || pathkeys_contained_in(keys, outer->pathkeys))
		return;
	ordered =
		get_cheapest_path_for_pathkeys(offer->outer->pathlist, keys, NULL, STARTUP_COST, false);
	if (ordered == NULL)
		ordered = (Path *) create_sort_path(offer->root, offer->outer, outer, keys, -1);
	if ((path = make_path(offer, ordered, offer->inner->cheapest_total_path, 0, 1)) != NULL)
		add_path(offer->rel, path);
}

static void
add_parallel_path(const Offer *offer, double scale)
{
	int workers = gj_choose_workers(offer->root, &offer->time, offer->outer);
	Path *outer;
	Path *inner;
	Path *path;

	if (workers == 0 || !gj_inner_fits(offer->inner, offer->dims, &offer->match, true))
		return;
	outer = gj_partial_input(offer->root, offer->outer, workers);
	inner = gj_partial_input(offer->root, offer->inner, workers);
	if (inner == NULL)
		inner = get_cheapest_parallel_safe_total_inner(offer->inner->pathlist);
	if (outer == NULL || inner == NULL ||
		(path = make_path(offer, outer, inner, workers, scale)) == NULL)
		return;
	add_partial_path(offer->rel, path);
}

static void
add_paths(const Offer *offer, double scale)
{
	Path *path = make_path(offer, offer->outer->cheapest_total_path,
						   offer->inner->cheapest_total_path, 0, scale);

	if (path == NULL)
		return;
	if (gj_force)
		offer->rel->pathlist = offer->rel->partial_pathlist = NIL;
	add_path(offer->rel, path);
	add_ordered_path(offer);

	/* PostgreSQL's own plan never has workers, so they must be sure to repay their launch. */
	if ((gj_force || (offer->forecast.is_sure && !offer->forecast.is_brief &&
					  !gj_may_stop_early(offer->root))) &&
		is_parallel_safe_join(offer))
	{
		/* Only the subquery's LIMIT kept the planner from marking the join as parallel safe. */
		offer->rel->consider_parallel = true;
		add_parallel_path(offer, scale);
	}
}

static void
forecast(Offer *offer, const RelOptInfo *lateral)
{
	GjForecast *forecast = &offer->forecast;

	forecast->native_row = gj_native_plan_seconds(
		lateral, offer->k, gj_operator_seconds(&offer->match.options.distance_expr, offer->dims));

	forecast->most_results = Max(offer->k, 1);
	forecast->searches_index = gj_searches_index(lateral->cheapest_total_path);

	/* A subquery that sorts gives no row before it has seen them all. */
	if (!gj_native_plan_is_indexed(lateral))
		forecast->native_start = forecast->native_row;
	gj_forecast_engine(forecast, offer->root, offer->outer, offer->inner, &offer->time);
}

static Offer
estimate(const GjOrientation *orientation, RelOptInfo *table, const RelOptInfo *lateral,
		 const GjKnnJoin *join)
{
	Offer offer = {orientation->root, orientation->join, orientation->rels[GJ_OUTER], table, join,
				   join->order->match};
	GjMatchPlan of_inner = self_join_of(&offer, GJ_INNER);

	offer.dims = gj_estimate_dims(table->subroot, &of_inner);
	estimate_time(&offer);
	forecast(&offer, lateral);
	return offer;
}

static const char *
reason_not_to_offer(const Offer *offer, bool is_shared)
{
	const char *obstacle = gj_shape_obstacle(&offer->match);

	if (gj_force || obstacle != NULL)
		return obstacle;
	return gj_inner_fits(offer->inner, offer->dims, &offer->match, is_shared)
			   ? NULL
			   : "The inner rows would not fit in memory.";
}

const char *
gj_knn_serve(GjService *service, const GjKnnQuery *query, RelOptInfo *lateral, CustomPath **path)
{
	const GjOrientation *orientation = &service->join;
	GjJoinSides sides = gj_orientation_sides(orientation);
	GjKnnOrder order = {0};
	GjKnnJoin join = {JOIN_LEFT, query, &order, .quals = service->filters,
					  .keeps_order = !service->may_reorder};
	const char *obstacle = gj_knn_recognize_order(&sides, query, lateral, &order);
	Offer offer;

	if (obstacle == NULL)
		obstacle =
			gj_knn_guard_join(sides.root, orientation->rels[GJ_OUTER], lateral, query, &order);

	/* The subquery may never be run, and then computes no inner position either. */
	if (obstacle == NULL && gj_force && !service->is_certain &&
		order.match.options.can_fail[GJ_INNER])
		obstacle = gj_fails_beyond_limit;
	if (obstacle != NULL)
		return obstacle;
	offer = estimate(orientation, orientation->rels[GJ_INNER], lateral, &join);
	if ((obstacle = reason_not_to_offer(&offer, service->workers > 0)) != NULL)
		return obstacle;
	service->columns = query->columns;
	*path = gj_make_service_path(service, &offer.match, offer.forecast, &offer.time,
								 &gj_knn_path_methods);
	gj_knn_complete_path(*path, &join);
	return NULL;
}

void
gj_knn_offer(const GjOrientation *native, RelOptInfo *inner, const GjKnnJoin *join)
{
	RelOptInfo *outer = native->rels[GJ_OUTER];
	RelOptInfo *lateral = native->rels[GJ_INNER];
	Offer offer = estimate(native, inner, lateral, join);
	const char *obstacle = reason_not_to_offer(&offer, false);
	Cost native_cost = outer->rows * lateral->cheapest_total_path->total_cost;

	offer.match.options.ends_if_no_inner =
		join->type == JOIN_INNER && (gj_subquery_marks(lateral->subroot->parse) & GJ_MARK_JOIN);
	if (gj_wants_native_join(native->root, lateral) && !gj_native_plan_is_approximate(lateral))
		offer.native = native;
	if (gj_force)
	{
		gj_explain_choice(GJ_KNN_JOIN_NAME, true, "gpujoin.force is on.");
		add_paths(&offer, Min(native_cost / (2 * own_cost(&offer)), 1));
	}
	else if (obstacle != NULL)
		gj_explain_choice(GJ_KNN_JOIN_NAME, false, "%s", obstacle);
	else
	{
		gj_explain_choice(
			GJ_KNN_JOIN_NAME, true, "It would take about %.2g s, and the nested loop %.2g s.",
			gj_engine_seconds(&offer.forecast, outer), gj_native_seconds(&offer.forecast, outer));
		add_paths(&offer, 1);
	}
}
