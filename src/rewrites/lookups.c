/*
 * lookups.c
 *		Giving the part of a correlated subquery that finds its rows a query level of its own.
 *
 * Everything else stays where it is, so PostgreSQL still decides for which rows the subquery is
 * run, and computes its aggregates, windows and arrays. src/nodes/lookup/plan/kind.h has the
 * forms.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"

#include "nodes/lookup/plan/kind.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "rewrites/columns.h"
#include "rewrites/levels.h"
#include "rewrites/lookups.h"
#include "rewrites/rank_bound.h"
#include "rewrites/sink.h"
#include "spellings/nearest_subquery.h"
#include "support/settings.h"

/*
 * The places, as Node **, of the conditions below a jointree's top that WHERE could have instead.
 */
static List *
inner_conditions(Node *item, bool is_top)
{
	JoinExpr *join = (JoinExpr *) item;
	List *places = NIL;
	ListCell *cell;

	if (IsA(item, FromExpr))
	{
		foreach (cell, ((FromExpr *) item)->fromlist)
			places = list_concat(places, inner_conditions(lfirst(cell), false));
		return is_top ? places : lappend(places, (void *) &((FromExpr *) item)->quals);
	}
	if (!IsA(item, JoinExpr))
		return NIL;
	if (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT)
		places = inner_conditions(join->larg, false);
	if (join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT)
		places = list_concat(places, inner_conditions(join->rarg, false));
	return join->jointype == JOIN_INNER ? lappend(places, (void *) &join->quals) : places;
}

static bool
mentions_levels_above(Node *condition)
{
	Query holder = {T_Query, .havingQual = condition};

	return gj_outer_depth(&holder, false) > 0;
}

/* The correlated conditions of inner joins. If should_move, they go to WHERE. */
static List *
hoist_conditions(Query *query, bool should_move)
{
	List *hoisted = NIL;
	ListCell *place;
	ListCell *cell;

	foreach (place, inner_conditions((Node *) query->jointree, true))
	{
		List *kept = NIL;

		foreach (cell, gj_conjuncts(*(Node **) lfirst(place)))
			if (mentions_levels_above(lfirst(cell)))
				hoisted = lappend(hoisted, lfirst(cell));
			else
				kept = lappend(kept, lfirst(cell));
		if (should_move)
			*(Node **) lfirst(place) = kept != NIL ? (Node *) make_ands_explicit(kept) : NULL;
	}
	if (should_move && hoisted != NIL)
		query->jointree->quals = (Node *) make_ands_explicit(
			list_concat_copy(hoisted, gj_conjuncts(query->jointree->quals)));
	return hoisted;
}

/* Keeps the planner from merging a subquery with the level around it. */
static void
fence(Query *subquery)
{
	subquery->limitOffset = (Node *) gj_row_count(0);
}

/* Makes a level SELECT * FROM what it was. */
static void
wrap(Query *level)
{
	Query *subquery = makeNode(Query);
	ListCell *cell;

	*subquery = *level;
	IncrementVarSublevelsUp((Node *) subquery, 1, 1);
	*level = (Query){T_Query, .commandType = CMD_SELECT, .canSetTag = true,
					 .limitOption = LIMIT_OPTION_COUNT};
	level->rtable = list_make1(gj_subquery_entry(subquery, "found", false));
	level->jointree = makeFromExpr(list_make1(gj_reference_to(1)), NULL);
	foreach (cell, subquery->targetList)
	{
		TargetEntry *column = lfirst(cell);

		if (!column->resjunk)
			level->targetList = lappend(level->targetList,
										makeTargetEntry((Expr *) makeVarFromTargetEntry(1, column),
														column->resno, column->resname, false));
	}
}

static bool
has_other_window_call(Node *node, void *unused)
{
	Oid function =
		node != NULL && IsA(node, WindowFunc) ? ((WindowFunc *) node)->winfnoid : InvalidOid;

	if (OidIsValid(function) && function != F_ROW_NUMBER && function != F_RANK_ &&
		function != F_DENSE_RANK_)
		return true;
	return expression_tree_walker(node, has_other_window_call, NULL);
}

/* Whether the windows only number the rows in the level's own order, and so need no farther row. */
static bool
only_numbers_rows(const Query *query)
{
	List *keys = get_sortgrouplist_exprs(query->sortClause, query->targetList);
	ListCell *cell;

	foreach (cell, query->windowClause)
	{
		const WindowClause *window = lfirst(cell);

		if (window->partitionClause != NIL || window->orderClause == NIL ||
			!equal(window->orderClause,
				   list_truncate(list_copy(query->sortClause), list_length(window->orderClause))))
			return false;
	}
	return !has_other_window_call((Node *) query->targetList, NULL) &&
		   !contain_window_function((Node *) keys) && !contain_volatile_functions((Node *) keys);
}

/* Repeats a level's ORDER BY and LIMIT below its windows. */
static void
sink_nearest(Query *query, Node *count)
{
	Query *subquery = gj_sink_from(query);
	ListCell *cell;

	if (subquery == NULL)
		return;
	foreach (cell, query->sortClause)
		gj_sink_sort_key(subquery, get_sortgroupclause_expr(lfirst(cell), query->targetList),
						 lfirst(cell));
	subquery->limitCount = count;
	subquery->limitOption = query->limitOption;
}

static bool
is_in_expression(const GjLevel *level)
{
	return level->index == 0 && level->cte == NULL;
}

/* Whether a level gives one row for each row of its FROM and WHERE, before any LIMIT. */
static bool
keeps_rows(const Query *query)
{
	return query->distinctClause == NIL && !query->hasAggs && query->groupClause == NIL &&
		   query->groupingSets == NIL && query->havingQual == NULL && !query->hasTargetSRFs &&
		   only_numbers_rows(query);
}

/* Whether a level that sorts by a distance is, by its looks, a search for the nearest. */
static bool
needs_only_nearest(Query *query)
{
	return keeps_rows(query) && gj_puts_nearest_first(query) &&
		   !mentions_levels_above((Node *) list_make2(query->limitOffset, query->limitCount)) &&
		   !contain_volatile_functions((Node *) query->targetList);
}

static bool
isolate_nearest(const GjLevel *level, bool should_change)
{
	Query *query = level->query;
	bool is_in_from = level->index > 0 && level->parent->query->setOperations == NULL;
	Node *count =
		query->hasWindowFuncs && keeps_rows(query) ? (Node *) gj_limit_bound(query) : NULL;
	bool has_moved = hoist_conditions(query, should_change) != NIL;

	if (should_change && count != NULL)
		sink_nearest(query, count);
	else if (should_change && !is_in_from)
	{
		wrap(query);
		fence(query);
	}

	/* GpuKnnJoin takes a lateral subquery in FROM as it is. */
	return has_moved || count != NULL || !is_in_from || gj_outer_depth(query, false) > 1;
}

typedef struct Link
{
	const Query *subquery;
	SubLink *found;
} Link;

static bool
find_link(Node *node, Link *link)
{
	if (node != NULL && IsA(node, SubLink) &&
		((SubLink *) node)->subselect == (const Node *) link->subquery)
		link->found = (SubLink *) node;
	return node != NULL && (link->found != NULL || expression_tree_walker(node, find_link, link));
}

/* Whether the level is that of an EXISTS. Sets *is_joined if the planner makes a join of that. */
static bool
is_tested_for_rows(const GjLevel *level, bool *is_joined)
{
	Query *parent = level->parent->query;
	Link link = {level->query};
	ListCell *cell;

	if (!is_in_expression(level) ||
		!query_tree_walker(parent, find_link, &link, QTW_IGNORE_RC_SUBQUERIES) ||
		link.found->subLinkType != EXISTS_SUBLINK)
		return false;
	foreach (cell, gj_conjuncts(parent->jointree->quals))
		*is_joined |=
			lfirst(cell) == link.found ||
			(is_notclause(lfirst(cell)) && get_notclausearg(lfirst(cell)) == (Expr *) link.found);
	return true;
}

static bool
isolate_radius(const GjLevel *level, bool should_change)
{
	Query *query = level->query;
	bool is_plain = gj_only_projects(query) && query->sortClause == NIL;
	bool is_joined = is_plain && level->index > 0 && gj_outer_depth(query, false) == 1;
	bool is_test = (is_plain || gj_wants_any_row(query)) && is_tested_for_rows(level, &is_joined);
	bool wants_one = is_test || gj_wants_any_row(query);
	Query *subquery;

	/* The planner makes no join of such an EXISTS. */
	if (is_test && (query->cteList != NIL || hoist_conditions(query, false) != NIL))
		is_joined = false;
	if (!is_joined && query->rowMarks != NIL && !should_change)
		gj_explain_choice(GJ_DISTANCE_JOIN_NAME, false,
						  "The subquery locks rows. Lock them by their keys in a query around it.");
	if (is_joined || query->rowMarks != NIL)
		return false;
	if (!should_change)
		return true;
	(void) hoist_conditions(query, true);
	if (gj_only_counts_rows(query))
	{
		wrap(query);
		if (!is_in_expression(level))
			fence(query);
		return true;
	}
	if (is_test)
		query->targetList = NIL;
	if ((subquery = gj_sink_from(query)) == NULL)
		return false;
	if (wants_one)
		subquery->limitCount = (Node *) gj_row_count(1);
	else
		fence(subquery);
	return true;
}

/* Whether the join nodes see a level's distances, or it reads rows that a subquery has found. */
static bool
is_left_to_joins(const GjLevel *level)
{
	Query *query = level->query;
	ListCell *cell;

	foreach (cell, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_SUBQUERY && gj_lookup_kind(entry->subquery) != GJ_LOOKUP_NONE)
			return true;
	}
	return level->index > 0 && gj_outer_depth(query, false) == 1 &&
		   (gj_only_projects(query) || gj_knn_resembles(query));
}

static bool
has_radius(Query *query)
{
	return gj_has_radius(
		list_concat(hoist_conditions(query, false), gj_conjuncts(query->jointree->quals)));
}

static bool
can_move_into_source(Node *expression)
{
	ListCell *cell;

	foreach (cell, pull_vars_of_level(expression, 0))
		if (lfirst_node(Var, cell)->varattno == InvalidAttrNumber)
			return false;
	return !contain_volatile_functions(expression);
}

/*
 * A subquery may only compute the distance, and leave it to the level that reads it to limit that.
 * Returns a copy of such a subquery that repeats the reader's WHERE, ORDER BY and LIMIT; or NULL.
 */
static Query *
limited_as_by_reader(const GjLevel *level)
{
	Query *reader = level->parent->query;
	Query *query = level->query;
	Node *count;
	ListCell *cell;

	if (level->index == 0 || !gj_only_projects(query) || query->sortClause != NIL ||
		!equal(reader->jointree->fromlist, list_make1(gj_reference_to(level->index))) ||
		gj_outer_depth(query, false) < 2 || contain_volatile_functions((Node *) query) ||
		!can_move_into_source(
			(Node *) list_make2(reader->jointree->quals,
								get_sortgrouplist_exprs(reader->sortClause, reader->targetList))))
		return NULL;
	query = copyObject(query);
	query->jointree->quals = make_and_qual(
		query->jointree->quals, gj_move_into(reader->jointree->quals, level->index, query));
	query->hasSubLinks |= checkExprHasSubLink(query->jointree->quals);
	count = reader->limitCount != NULL && keeps_rows(reader) && !reader->hasWindowFuncs
				? (Node *) gj_limit_bound(reader)
				: NULL;
	if (count == NULL || reader->sortClause == NIL)
		return query;
	foreach (cell, reader->sortClause)
		gj_add_sort_key(query,
						gj_move_into(get_sortgroupclause_expr(lfirst(cell), reader->targetList),
									 level->index, query),
						lfirst(cell));
	query->limitCount = count;
	query->limitOption = reader->limitOption;
	return query;
}

/* Isolates a level's lookup. Returns false if it has none. */
static bool
isolate(const GjLevel *level, GjPass *pass)
{
	Query *query = level->query;
	bool is_within = has_radius(query);

	if (gj_wants_nearest(query) && (!is_within || needs_only_nearest(query)))
		pass->has_found |= isolate_nearest(level, pass->should_change);
	else if (is_within)
		pass->has_found |= isolate_radius(level, pass->should_change);
	else
		return false;
	return true;
}

static void
visit(const GjLevel *level, void *context)
{
	GjPass *pass = context;
	Query *query = level->query;
	GjLevel limited = *level;

	if (level->parent == NULL || query->commandType != CMD_SELECT ||
		query->jointree->fromlist == NIL || isolate(level, pass))
		return;
	if ((limited.query = limited_as_by_reader(level)) != NULL && isolate(&limited, pass))
	{
		if (pass->should_change)
			*query = *limited.query;
	}
	else if (gj_explain_choices && !pass->should_change && !is_left_to_joins(level))
		gj_explain_no_lookup(query);
}

Query *
gj_isolate_lookups(Query *statement, int options)
{
	return gj_rewrite_levels(statement, visit);
}
