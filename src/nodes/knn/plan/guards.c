/*
 * guards.c
 *		Comparing what GpuKnnJoin evaluates with what the subquery's own plan does.
 */
#include "postgres.h"

#include "nodes/knn/plan/guards.h"
#include "nodes/knn/plan/native_plan.h"
#include "nodes/shared/errors/guards.h"
#include "nodes/shared/errors/srid.h"

static bool
has_risky_inner_operand(const GjJoinSides *sides, const OpExpr *clause)
{
	Expr *operands[GJ_SIDE_COUNT];

	return list_length(clause->args) != 2 || !gj_split_operands(sides, clause->args, operands) ||
		   gj_can_fail(sides->root, operands[GJ_INNER]);
}

/*
 * Only the first condition may be a key that can fail: a plain scan tests it on all pairs. An index
 * computes just its outer operand for every outer row, and only if it is the sole condition.
 */
List *
gj_knn_barred_keys(const GjJoinSides *sides, const GjKnnQuery *query, const RelOptInfo *lateral)
{
	List *barred = NIL;
	ListCell *cell;

	foreach (cell, query->filters)
		if (gj_is_risky_key(sides->root, lfirst(cell)) &&
			(foreach_current_index(cell) > 0 ||
			 (gj_native_plan_is_indexed(lateral) &&
			  (list_length(query->filters) > 1 || has_risky_inner_operand(sides, lfirst(cell))))))
			barred = lappend(barred, lfirst(cell));
	return barred;
}

/* The conditions that PostgreSQL's plan may test before it computes the positions. */
static List *
earlier_conditions(PlannerInfo *root, const GjKnnQuery *query, const GjKnnOrder *order,
				   bool is_indexed)
{
	List *earlier = NIL;
	bool is_before = true;
	ListCell *cell;

	foreach (cell, query->filters)
		if (list_member_ptr(order->threshold, lfirst(cell)))
			is_before = false;
		else if (is_before || (is_indexed && !gj_can_fail(root, lfirst(cell))))
			earlier = lappend(earlier, lfirst(cell));
	return earlier;
}

/*
 * The node tests its filters before its threshold. One that can fail gets a test of the threshold
 * in front, if PostgreSQL may have tested that first.
 */
static List *
order_filters(PlannerInfo *root, const GjKnnQuery *query, const GjKnnOrder *order, bool is_indexed)
{
	List *earlier = earlier_conditions(root, query, order, false);
	List *first = NIL;
	List *later = NIL;
	ListCell *cell;

	foreach (cell, order->filters)
	{
		List **list = !gj_can_fail(root, lfirst(cell)) ||
							  (!is_indexed && list_member_ptr(earlier, lfirst(cell)))
						  ? &first
						  : &later;

		*list = lappend(*list, lfirst(cell));
	}
	return later == NIL ? first : list_concat(list_concat(first, order->guarded_threshold), later);
}

const char *
gj_knn_guard_subquery(const GjJoinSides *sides, const GjKnnQuery *query, const RelOptInfo *lateral,
					  GjKnnOrder *order)
{
	PlannerInfo *root = sides->root;
	GjMatchPlan *match = &order->match;
	GjMatchOptions *options = &match->options;
	bool is_indexed = gj_native_plan_is_indexed(lateral);
	bool has_risky_table =
		gj_input_risk(root, root->simple_rel_array[query->table_index]) > GJ_RISK_NONE;
	Expr *key = linitial(query->sort_keys);

	if (has_risky_table && query->spares_rows)
		return "A filter or a column of the subquery's table could fail for rows that PostgreSQL may "
			   "never read.";

	if (is_indexed && gj_index_may_reorder(root, query->filters, order->threshold))
		return gj_fails_behind_index;

	/* An index that gives the order has the inner positions stored. */
	options->can_fail[GJ_INNER] =
		gj_can_fail(root, match->positions[GJ_INNER]) &&
		!(gj_native_plan_is_ordered(lateral) && !gj_can_fail(root, query->filters));
	options->can_fail[GJ_OUTER] =
		gj_can_fail(root, list_make2(match->positions[GJ_OUTER], match->bound));
	gj_note_risks(root, has_risky_table, match);

	order->guarded_threshold = order->threshold;
	if (is_indexed && order->threshold != NIL)
		order->guarded_threshold = gj_nearness_conditions(linitial(order->threshold), match, true);
	if (order->guarded_threshold == NIL)
		order->guarded_threshold = order->threshold;
	if (is_indexed && gj_ignore_srid(key, match) != key)
		order->guarded_key = gj_ignore_srid(key, match);
	order->guarded_filters = order_filters(root, query, order, is_indexed);
	return gj_guard_positions(sides, earlier_conditions(root, query, order, is_indexed), is_indexed,
							  match);
}

const char *
gj_knn_guard_join(PlannerInfo *root, RelOptInfo *outer, const RelOptInfo *lateral,
				  const GjKnnQuery *query, GjKnnOrder *order)
{
	GjMatchPlan *match = &order->match;
	GjRisk risk = gj_risk(root, list_make2(query->sort_keys, query->filters));
	bool has_risky_input = gj_input_risk(root, outer) > GJ_RISK_NONE;

	/* The first outer row has the nested loop compute the inner positions of all its partners. */
	bool depends_on_outer_rows =
		match->options.can_fail[GJ_OUTER] ||
		(match->options.can_fail[GJ_INNER] &&
		 (match->row_guards != NIL || match->pair_guards != NIL)) ||
		gj_can_fail(root, list_make2(match->groups[GJ_OUTER], match->keys[GJ_OUTER])) ||
		gj_risk(root, list_make2(order->filters, list_copy_tail(query->sort_keys, 1))) ==
			GJ_RISK_REAL;

	match->options.needs_whole_read |= depends_on_outer_rows || has_risky_input;
	if ((depends_on_outer_rows || has_risky_input) && gj_may_stop_early(root))
		return gj_fails_beyond_limit;
	if ((risk > GJ_RISK_NONE || (has_risky_input && gj_index_lookups(root, outer, NULL) != NIL)) &&
		gj_awaits_filtering_join(root, outer, lateral, risk < GJ_RISK_REAL))
		return gj_fails_before_join;
	return NULL;
}
