/*
 * keep_nearest.c
 *		Finding the two sides of a ranking's distance, and adding ORDER BY ... LIMIT between them.
 *
 * A pair that is among the first k of its group is also among the first k of its outer row, so long
 * as the outer row decides the group. The level's own windows, aggregates and sorts stay, and pick
 * from those pairs what they would have picked from all.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/typcache.h"

#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "rewrites/columns.h"
#include "rewrites/lateral.h"
#include "rewrites/sink.h"
#include "spellings/nearest_subquery.h"
#include "support/compat.h"
#include "support/settings.h"

/* Each way to divide a distance's tables into two sides is tried. */
#define MOST_TABLES 4

/* Says least of all obstacles, since one of the two ways round nearly always meets it. */
static const char both_sides[] =
	"The groups, or other aggregates, depend on both sides of the join.";

static const char changed_key[] =
	"The first sort key is computed from a distance in a way that may change its order or its ties.";

typedef struct Attempt
{
	GjRanking ranking;
	List *conditions; /* of the levels above, which come before the ranking */
	bool should_change;
	const char *obstacle; /* set only if there is a known distance */
} Attempt;

/* Whether a level reads just one subquery or WITH query, whose rows no one else sees. */
static bool
find_sole_source(const GjLevel *level, int *index, GjLevel *source)
{
	List *from = level->query->jointree->fromlist;

	if (list_length(from) != 1 || !IsA(linitial(from), RangeTblRef))
		return false;
	*index = linitial_node(RangeTblRef, from)->rtindex;
	return gj_level_of_entry(level, *index, source) && gj_only_projects(source->query) &&
		   !rt_fetch(*index, level->query->rtable)->security_barrier &&
		   (source->cte == NULL || (source->cte->cterefcount == 1 && !source->cte->cterecursive &&
									source->cte->ctematerialized != CTEMaterializeAlways));
}

static bool
has_second_relation(Node *node, const Var **first)
{
	const Var *column = (const Var *) node;

	if (node == NULL || !IsA(node, Var))
		return node != NULL && expression_tree_walker(node, has_second_relation, (void *) first);
	if (*first == NULL)
		*first = column;
	return column->varno != (*first)->varno || column->varlevelsup != (*first)->varlevelsup;
}

bool
gj_may_be_distance(const GjLevel *level, Node *key)
{
	const Var *first = NULL;
	GjLevel source;
	int index;
	List *outputs = NIL;
	ListCell *cell;

	check_stack_depth();
	if (has_second_relation(key, &first))
		return true;
	if (first == NULL || !find_sole_source(level, &index, &source))
		return false;
	foreach (cell, pull_vars_of_level(key, 0))
	{
		const Var *column = lfirst(cell);

		if (column->varno != index || column->varattno <= 0)
			return false;
		outputs =
			lappend(outputs, get_tle_by_resno(source.query->targetList, column->varattno)->expr);
	}
	return gj_may_be_distance(&source, (Node *) outputs);
}

/* Makes plain columns of a key's Vars. Those of the levels above get the number given. */
static Node *
flatten_columns(Node *node, int *of_levels_above)
{
	Var *column;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, flatten_columns, of_levels_above);
	column = copyObject((Var *) node);
	if (column->varlevelsup > 0)
		column->varno = *of_levels_above;
	column->varlevelsup = 0;
	gj_set_nulling_rels(column, NULL);
	return (Node *) column;
}

/* Whether the first key is a known distance between the inner entries and anything else. */
static bool
is_distance(Query *query, const GjRanking *ranking, Bitmapset *inner, bool *is_nearest_first)
{
	PlannerInfo *root = makeNode(PlannerInfo);
	int of_levels_above = list_length(query->rtable) + 1;
	Node *key = linitial(ranking->keys);
	GjJoinSides sides = {root};
	GjMatchPlan match = {0};
	const TypeCacheEntry *type;

	if (checkExprHasSubLink(key) || contain_agg_clause(key) || contain_windowfuncs(key))
		return false;
	root->glob = makeNode(PlannerGlobal);
	root->parse = query;
	root->query_level = 1;
	root->planner_cxt = CurrentMemoryContext;
	key = gj_fold_constants(root, flatten_columns(key, &of_levels_above));
	sides.relids[GJ_INNER] = inner;
	sides.relids[GJ_OUTER] = bms_difference(gj_relations_in(key), inner);
	if (!gj_recognize_distance_expr(&sides, (Expr *) key, &match))
		return false;
	type = lookup_type_cache(exprType(key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	*is_nearest_first = linitial_node(SortGroupClause, ranking->orders)->sortop ==
						(match.options.distance_expr.factor < 0 ? type->gt_opr : type->lt_opr);
	return true;
}

static const char *
find_obstacle(const GjLevel *level, const GjRanking *ranking, bool is_nearest_first)
{
	if (!is_nearest_first)
		return "The order does not put the nearest first.";
	for (const GjLevel *above = level; above != NULL; above = above->parent)
		if (above->cte != NULL && above->cte->cterecursive)
			return "The join is in a recursive WITH query.";
	if (ranking->obstacle != NULL)
		return ranking->obstacle;
	if (gj_locks_rows(level->query))
		return "The query locks rows.";
	if (contain_volatile_functions((Node *) level->query))
		return "The query calls a volatile function.";
	if (checkExprHasSubLink((Node *) ranking->keys) || contain_windowfuncs((Node *) ranking->keys))
		return "A sort key has a subquery or a window function.";
	return NULL;
}

static void
add_limit(Query *subquery, const GjRanking *ranking, int marks)
{
	subquery->limitCount = copyObject(ranking->count);
	subquery->limitOption = ranking->with_ties ? LIMIT_OPTION_WITH_TIES : LIMIT_OPTION_COUNT;
	gj_mark_subquery(subquery, GJ_MARK_EXACT | marks);
}

/* The distance is from the level's rows to a row of a level above. */
static bool
keep_of_correlated(const GjLevel *level, Attempt *attempt)
{
	const GjRanking *ranking = &attempt->ranking;
	Query *query = level->query;
	int targets = list_length(query->targetList);
	bool is_nearest_first;
	Query *subquery;
	ListCell *cell;

	if (ranking->is_limit || level->parent == NULL ||
		!is_distance(query, ranking, gj_relations_in(linitial(ranking->keys)), &is_nearest_first))
		return false;
	attempt->obstacle = find_obstacle(level, ranking, is_nearest_first);
	if (attempt->obstacle == NULL &&
		(gj_relations_in(ranking->groups) != NULL || query->groupingSets != NIL))
		attempt->obstacle = "The subquery ranks or aggregates its own rows in several groups.";
	if (attempt->obstacle != NULL || !attempt->should_change)
		return attempt->obstacle == NULL;

	/* The keys go through the sinking in the select list, which keeps their columns at hand. */
	foreach (cell, attempt->conditions)
		AddQual(query, lfirst(cell));
	query->targetList = list_concat_copy(query->targetList, ranking->keys);
	subquery = gj_sink_from(query);
	Assert(subquery != NULL);
	foreach (cell, ranking->orders)
		gj_sink_sort_key(subquery,
						 list_nth(query->targetList, targets + foreach_current_index(cell)),
						 lfirst(cell));
	query->targetList = list_truncate(query->targetList, targets);
	add_limit(subquery, ranking, ranking->is_aggregate ? GJ_MARK_MAY_USE_GIST : 0);
	return true;
}

/* The distance is from the inner entries to others of the level. */
static bool
keep_of_join(const GjLevel *level, Attempt *attempt, Bitmapset *inner)
{
	const GjRanking *ranking = &attempt->ranking;
	Bitmapset *grouped = gj_relations_in(ranking->groups);
	Bitmapset *outer = bms_difference(gj_relations_in(linitial(ranking->keys)), inner);
	bool is_nearest_first;
	const char *obstacle;
	GjSplitJoin split;

	if (!is_distance(level->query, ranking, inner, &is_nearest_first))
		return false;
	obstacle = find_obstacle(level, ranking, is_nearest_first);
	if (obstacle == NULL && bms_overlap(grouped, inner))
		obstacle = both_sides;
	if (obstacle == NULL)
		obstacle = gj_split_join(level->query, attempt->conditions, bms_union(outer, grouped),
								 inner, &split);
	if (obstacle == NULL)
		obstacle = gj_lateral_obstacle(&split);
	if (obstacle == NULL || attempt->obstacle == NULL || attempt->obstacle == both_sides)
		attempt->obstacle = obstacle;
	if (obstacle == NULL && attempt->should_change)
		add_limit(gj_make_lateral(level->query, &split, ranking), ranking,
				  GJ_MARK_JOIN | (ranking->groups == NIL ? GJ_MARK_OVERALL : 0));
	return obstacle == NULL;
}

/* Tries the tables that come last in FROM first as the inner side. */
static bool
keep_of_any_join(const GjLevel *level, Attempt *attempt)
{
	Bitmapset *tables = gj_relations_in(linitial(attempt->ranking.keys));
	int count = bms_num_members(tables);

	for (int choice = count <= MOST_TABLES ? (1 << count) - 2 : 0; choice > 0; choice--)
	{
		Bitmapset *inner = NULL;

		for (int bit = 0, index = -1; (index = bms_next_member(tables, index)) >= 0; bit++)
			if (choice & (1 << bit))
				inner = bms_add_member(inner, index);
		if (keep_of_join(level, attempt, inner))
			return true;
	}
	return false;
}

/* Whether an expression has more than single columns of its own level. */
static bool
reaches_out(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varlevelsup > 0;
	return IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
		   expression_tree_walker(node, reaches_out, NULL);
}

static bool keep(const GjLevel *level, Attempt *attempt);

/* The pairs are made in a subquery. The level's conditions go there too, to precede the limit. */
static bool
keep_of_source(const GjLevel *level, Attempt *attempt, int index, const GjLevel *source)
{
	GjRanking *ranking = &attempt->ranking;
	FromExpr *from = level->query->jointree;
	List *conditions = list_concat(gj_conjuncts(from->quals), attempt->conditions);
	List *moved = list_make3(ranking->groups, ranking->keys, conditions);
	ListCell *cell;

	foreach (cell, pull_vars_of_level((Node *) moved, 0))
		if (lfirst_node(Var, cell)->varno != index || lfirst_node(Var, cell)->varattno <= 0)
			return false;
	if (source->cte != NULL && reaches_out((Node *) moved, NULL))
		return false;
	ranking->obstacle = find_obstacle(level, ranking, true);
	moved = gj_move_into(moved, index, source->query);
	ranking->groups = linitial(moved);
	ranking->keys = lsecond(moved);
	attempt->conditions = lthird(moved);
	if (!keep(source, attempt))
		return false;
	if (attempt->should_change)
		from->quals = NULL;
	return true;
}

static bool
keep(const GjLevel *level, Attempt *attempt)
{
	GjLevel source;
	int index;

	check_stack_depth();
	if (keep_of_correlated(level, attempt) || keep_of_any_join(level, attempt))
		return true;
	return attempt->obstacle == NULL && find_sole_source(level, &index, &source) &&
		   keep_of_source(level, attempt, index, &source);
}

/* Looks for a known distance inside the first key, only to say that the key is the obstacle. */
static const char *
explain_key(const GjLevel *level, const GjRanking *ranking, Expr *key)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, gj_call_of(key).arguments)
	{
		Attempt attempt = {*ranking};

		attempt.ranking.keys = list_make1(lfirst(cell));
		attempt.ranking.obstacle = changed_key;
		(void) keep(level, &attempt);
		if (attempt.obstacle != NULL || explain_key(level, ranking, lfirst(cell)) != NULL)
			return changed_key;
	}
	return NULL;
}

bool
gj_keep_nearest(const GjLevel *level, const GjRanking *ranking, bool should_change)
{
	Attempt attempt = {*ranking, NIL, should_change};

	if (keep(level, &attempt))
		return true;
	if (attempt.obstacle == NULL && gj_explain_choices)
		attempt.obstacle = explain_key(level, ranking, linitial(ranking->keys));
	if (attempt.obstacle != NULL && !should_change)
		gj_explain_choice(GJ_KNN_JOIN_NAME, false,
						  "%s A join with LATERAL (SELECT ... ORDER BY distance LIMIT k) asks for "
						  "the nearest rows alone.",
						  attempt.obstacle);
	return false;
}
