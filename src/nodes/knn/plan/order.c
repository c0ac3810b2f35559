/*
 * order.c
 *		Matching the first sort key with a distance, and conditions with what the engine applies.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/typcache.h"

#include "nodes/knn/plan/guards.h"
#include "nodes/knn/plan/order.h"
#include "nodes/shared/errors/guards.h"
#include "spellings/obstacle.h"
#include "support/settings.h"

/* Whether threshold b bounds sort key a's distance. A spheroid's tolerance covers the sphere. */
static bool
is_same_distance(const GjMatchPlan *a, const GjMatchPlan *b)
{
	const GjDistanceExpr *first = &a->options.distance_expr;
	const GjDistanceExpr *second = &b->options.distance_expr;

	return first->metric == second->metric && first->sphere_radius == second->sphere_radius &&
		   (first->arithmetic == second->arithmetic ||
			(first->arithmetic == GJ_ARITHMETIC_SPHERE &&
			 second->arithmetic == GJ_ARITHMETIC_SPHEROID)) &&
		   first->dims == second->dims &&
		   gj_formulas_scale_alike(&first->formula, &second->formula) &&
		   equal(a->positions[GJ_INNER], b->positions[GJ_INNER]) &&
		   equal(a->positions[GJ_OUTER], b->positions[GJ_OUTER]);
}

/*
 * Looks for a threshold on the sort key's distance. The match then takes the threshold's distance
 * expression, with a tolerance that covers the sort key's as well.
 */
static void
find_threshold(const GjJoinSides *sides, List *clauses, GjKnnOrder *order)
{
	ListCell *cell;

	foreach (cell, clauses)
	{
		GjMatchPlan bounded = {0};

		if (gj_recognize_threshold(sides, lfirst(cell), &bounded) &&
			!gj_bound_varies_by_pair(bounded.options.bound_kind) &&
			is_same_distance(&order->match, &bounded))
		{
			bounded.options.distance_expr.rounded |= order->match.options.distance_expr.rounded;
			bounded.options.distance_expr.noise += order->match.options.distance_expr.noise;
			bounded.options.distance_expr.blur += order->match.options.distance_expr.blur;
			gj_formula_cover(&bounded.options.distance_expr.formula,
							 &order->match.options.distance_expr.formula);
			bounded.options.distance_expr.is_in_strict_call |=
				order->match.options.distance_expr.is_in_strict_call;
			order->match = bounded;
			order->threshold = list_make1(lfirst(cell));
			return;
		}
	}
}

const char *
gj_knn_recognize_order(const GjJoinSides *sides, const GjKnnQuery *query, const RelOptInfo *lateral,
					   GjKnnOrder *order)
{
	const GjDistanceExpr *distance_expr = &order->match.options.distance_expr;
	Expr *key = linitial(query->sort_keys);
	const TypeCacheEntry *type =
		lookup_type_cache(exprType((Node *) key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	const char *risk;

	if (!gj_recognize_distance_expr(sides, key, &order->match))
	{
		const char *obstacle =
			gj_explain_choices ? gj_distance_obstacle(sides, (Node *) key) : NULL;

		return psprintf(
			"The first sort key is not a known distance between the outer row and the inner one.%s%s",
			obstacle != NULL ? " " : "", obstacle != NULL ? obstacle : "");
	}
	order->descending = distance_expr->factor < 0;
	if (linitial_node(SortGroupClause, query->sort_clauses)->sortop !=
		(order->descending ? type->gt_opr : type->lt_opr))
		return "The order does not put the nearest first.";
	order->zero_is_least = type->type_id == FLOAT8OID && !order->descending &&
						   !distance_expr->rounded && distance_expr->offset == 0 &&
						   !gj_metrics[distance_expr->metric].negative_eps;

	find_threshold(sides, query->filters, order);
	risk = gj_distance_risk(lcons(key, list_copy(order->threshold)), &order->match,
							gj_may_stop_early(sides->root));
	if (risk != NULL)
		return risk;
	order->filters = gj_recognize_band(sides, list_difference_ptr(query->filters, order->threshold),
									   gj_can_fail, &order->match);
	order->filters = gj_recognize_keys(sides, order->filters,
									   gj_knn_barred_keys(sides, query, lateral), &order->match);
	order->match.options.kind = GJ_JOB_NEAREST;
	if (distance_expr->shapes != GJ_SHAPES_NONE)
		order->match.options.distance_expr.shapes = GJ_SHAPES_NEAREST;
	order->match.options.detoast = true;
	return gj_knn_guard_subquery(sides, query, lateral, order);
}
