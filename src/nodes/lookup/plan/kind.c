/*
 * kind.c
 *		Asking src/spellings/ about the expressions of a subquery that has not been planned.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "nodes/lookup/plan/kind.h"
#include "nodes/lookup/plan/lookup.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "spellings/implied.h"
#include "spellings/nearest_subquery.h"
#include "spellings/obstacle.h"
#include "support/compat.h"

/* An expression is examined as one of a join of these two relations. */
enum
{
	OWN_ROW = 1,
	OUTER_ROW
};

typedef struct Depth
{
	Index inside; /* the levels that the walk has entered */
	Index least;
	bool counts_ctes;
} Depth;

static Index
levels_up(const Node *node)
{
	return IsA(node, Var)              ? ((const Var *) node)->varlevelsup
		   : IsA(node, PlaceHolderVar) ? ((const PlaceHolderVar *) node)->phlevelsup
		   : IsA(node, Aggref)         ? ((const Aggref *) node)->agglevelsup
		   : IsA(node, GroupingFunc)   ? ((const GroupingFunc *) node)->agglevelsup
									   : 0;
}

/* Whether a node is a value of a level above, or a subquery that mentions only such levels. */
static bool
is_outer_value(Node *node)
{
	return IsA(node, SubLink)
			   ? gj_outer_depth((Query *) ((SubLink *) node)->subselect, false) > 1 &&
					 !contain_vars_of_level(node, 0)
			   : levels_up(node) > 0;
}

/* Gives each value from a row a column of one of the two relations. */
static Node *
as_join(Node *node, void *seen)
{
	List **values = seen;
	ListCell *cell;
	int column = 0;

	if (node == NULL || !(IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) ||
						  IsA(node, WindowFunc) || levels_up(node) > 0))
		return expression_tree_mutator(node, as_join, seen);
	if (IsA(node, SubLink) && !is_outer_value(node))
	{
		Param *result = makeNode(Param);

		result->paramkind = PARAM_EXEC;
		result->paramtype = exprType(node);
		result->paramtypmod = exprTypmod(node);
		return (Node *) result;
	}
	*values = list_append_unique(*values, node);
	foreach (cell, *values)
		column = equal(lfirst(cell), node) ? foreach_current_index(cell) + 1 : column;
	return (Node *) makeVar(is_outer_value(node) ? OUTER_ROW : OWN_ROW, (AttrNumber) column,
							exprType(node), exprTypmod(node), exprCollation(node), 0);
}

static bool
note_sides(Node *node, bool *has_side)
{
	if (node == NULL || IsA(node, Query))
		return false;
	if (!IsA(node, Var) && !is_outer_value(node))
		return expression_tree_walker(node, note_sides, has_side);
	has_side[is_outer_value(node) ? GJ_OUTER : GJ_INNER] = true;
	return has_side[GJ_INNER] && has_side[GJ_OUTER];
}

/* Returns the expression as the planner would have it in a join, or NULL if it needs no look. */
static Expr *
prepare(Node *expression, GjJoinSides *sides)
{
	bool has_side[GJ_SIDE_COUNT] = {0};
	List *values = NIL;
	PlannerInfo *root;

	if (!note_sides(expression, has_side))
		return NULL;
	root = makeNode(PlannerInfo);
	root->glob = makeNode(PlannerGlobal);
	root->glob->boundParams = gj_lookups.parameters;
	root->parse = makeNode(Query);
	root->query_level = 1;
	root->planner_cxt = CurrentMemoryContext;
	*sides = (GjJoinSides){
		root,
		{[GJ_INNER] = bms_make_singleton(OWN_ROW), [GJ_OUTER] = bms_make_singleton(OUTER_ROW)}};
	return (Expr *) gj_fold_constants(root, as_join(expression, &values));
}

static bool
recognize_first_key(Query *subquery, GjMatchPlan *match)
{
	GjJoinSides sides;
	Expr *key;

	if (subquery->sortClause == NIL || subquery->limitCount == NULL)
		return false;
	key = prepare(get_sortgroupclause_expr(linitial(subquery->sortClause), subquery->targetList),
				  &sides);
	return key != NULL && gj_recognize_distance_expr(&sides, key, match);
}

bool
gj_wants_nearest(Query *subquery)
{
	return recognize_first_key(subquery, &(GjMatchPlan){0});
}

bool
gj_puts_nearest_first(Query *subquery)
{
	GjMatchPlan match = {0};

	return recognize_first_key(subquery, &match) &&
		   (strcmp(get_opname(linitial_node(SortGroupClause, subquery->sortClause)->sortop), "<") ==
			0) == (match.options.distance_expr.factor > 0);
}

static bool
find_distance(Node *node, void *obstacle)
{
	GjJoinSides sides;
	Expr *expression;

	if (node == NULL || IsA(node, Query))
		return false;
	if ((IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, BoolExpr)) &&
		(expression = prepare(node, &sides)) != NULL &&
		((*(const char **) obstacle = gj_distance_obstacle(&sides, (Node *) expression)) != NULL ||
		 gj_mentions_distance(&sides, (Node *) expression)))
		return true;
	return expression_tree_walker(node, find_distance, obstacle);
}

void
gj_explain_no_lookup(Query *subquery)
{
	const char *obstacle = NULL;
	List *expressions = list_make4(
		subquery->jointree, get_sortgrouplist_exprs(subquery->sortClause, subquery->targetList),
		subquery->havingQual, subquery->targetList);

	if (find_distance((Node *) expressions, (void *) &obstacle))
		gj_explain_choice(subquery->sortClause != NIL ? GJ_KNN_JOIN_NAME : GJ_DISTANCE_JOIN_NAME,
						  false, "Nothing in the subquery limits its distance to the outer row. %s",
						  obstacle != NULL
							  ? obstacle
							  : "Give it WHERE distance <= r, or ORDER BY distance LIMIT k.");
}

/* Spares the usual correlation, such as b.id = a.id, any lookup in the catalogs. */
static bool
compares_columns(const Node *condition)
{
	const OpExpr *comparison = (const OpExpr *) condition;

	return IsA(condition, OpExpr) && list_length(comparison->args) == 2 &&
		   IsA(strip_implicit_coercions(linitial(comparison->args)), Var) &&
		   IsA(strip_implicit_coercions(lsecond(comparison->args)), Var);
}

/* The risks are judged when the join is planned, since only then are the tables known. */
static bool
cannot_fail(PlannerInfo *root, void *expression)
{
	return false;
}

bool
gj_has_radius(List *conditions)
{
	List *correlated = NIL;
	GjJoinSides sides;
	ListCell *cell;

	foreach (cell, conditions)
		if (!compares_columns(lfirst(cell)) && note_sides(lfirst(cell), (bool[GJ_SIDE_COUNT]){0}))
			correlated = lappend(correlated, lfirst(cell));
	if (correlated == NIL)
		return false;

	/* A SQL function may have become several conditions. */
	correlated = gj_conjuncts((Node *) prepare((Node *) make_ands_explicit(correlated), &sides));
	foreach (cell, correlated)
		if (gj_recognize_threshold(&sides, lfirst(cell), &(GjMatchPlan){0}))
			return true;
	return gj_imply_threshold(&sides, correlated, cannot_fail, &(GjImplied){0}, &(GjMatchPlan){0});
}

static bool
is_integer(Node *expression, int64 wanted)
{
	const Const *value = (const Const *) strip_implicit_coercions(expression);

	return value != NULL && IsA(value, Const) && !value->constisnull &&
		   gj_number_value(value->consttype, value->constvalue) == (double) wanted;
}

static bool
only_filters(const Query *subquery)
{
	return subquery->groupClause == NIL && subquery->groupingSets == NIL &&
		   subquery->havingQual == NULL && !subquery->hasWindowFuncs && !subquery->hasTargetSRFs &&
		   subquery->distinctClause == NIL && subquery->sortClause == NIL &&
		   subquery->setOperations == NULL;
}

/* count(1) is count(*). */
static bool
counts_rows(const Aggref *count)
{
	const Const *argument;

	if (!IsA(count, Aggref) || count->agglevelsup > 0 || count->aggfilter != NULL ||
		count->aggdistinct != NIL || count->aggorder != NIL)
		return false;
	if (count->aggfnoid != F_COUNT_ANY)
		return count->aggfnoid == F_COUNT_;
	argument = (const Const *) linitial_node(TargetEntry, count->args)->expr;
	return IsA(argument, Const) && !argument->constisnull;
}

bool
gj_only_counts_rows(const Query *subquery)
{
	return only_filters(subquery) && subquery->limitCount == NULL &&
		   subquery->limitOffset == NULL && list_length(subquery->targetList) == 1 &&
		   counts_rows((Aggref *) linitial_node(TargetEntry, subquery->targetList)->expr);
}

bool
gj_wants_any_row(const Query *subquery)
{
	return only_filters(subquery) && !subquery->hasAggs && subquery->limitOffset == NULL &&
		   is_integer(subquery->limitCount, 1);
}

GjLookupKind
gj_lookup_kind(Query *subquery)
{
	GjLookupKind kind = GJ_LOOKUP_NONE;

	if (gj_wants_nearest(subquery))
		return GJ_LOOKUP_NEAREST;
	if (gj_only_counts_rows(subquery))
		kind = GJ_LOOKUP_COUNT;
	else if (gj_wants_any_row(subquery))
		kind = GJ_LOOKUP_FIRST;
	else if (only_filters(subquery) && !subquery->hasAggs && subquery->limitCount == NULL &&
			 is_integer(subquery->limitOffset, 0))
		kind = GJ_LOOKUP_WITHIN;
	return kind != GJ_LOOKUP_NONE && gj_has_radius(gj_conjuncts(subquery->jointree->quals))
			   ? kind
			   : GJ_LOOKUP_NONE;
}

static bool
find_depth(Node *node, Depth *depth)
{
	Index up;

	if (node == NULL)
		return false;
	up = !IsA(node, RangeTblEntry) ? levels_up(node)
		 : depth->counts_ctes      ? ((RangeTblEntry *) node)->ctelevelsup
								   : 0;
	if (up > depth->inside && (depth->least == 0 || up - depth->inside < depth->least))
		depth->least = up - depth->inside;
	if (!IsA(node, Query))
		return !IsA(node, RangeTblEntry) && expression_tree_walker(node, find_depth, depth);
	depth->inside++;
	(void) query_tree_walker((Query *) node, find_depth, depth, QTW_EXAMINE_RTES_BEFORE);
	depth->inside--;
	return false;
}

Index
gj_outer_depth(Query *subquery, bool counts_ctes)
{
	Depth depth = {.counts_ctes = counts_ctes};

	(void) query_tree_walker(subquery, find_depth, &depth, QTW_EXAMINE_RTES_BEFORE);
	return depth.least;
}
