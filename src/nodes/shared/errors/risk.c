/*
 * risk.c
 *		The risk of each kind of expression. calls.c knows the functions and operators.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/typcache.h"

#include "nodes/shared/errors/risk.h"
#include "support/compat.h"

#define REMEMBERED_CALLS 32

typedef struct Search
{
	PlannerInfo *root;
	GjRisk risk;
} Search;

/* The risks of the calls that have been examined for one join, by their addresses. */
static struct
{
	const PlannerInfo *root; /* NULL while nothing may be remembered */
	int count;
	const Node *calls[REMEMBERED_CALLS];
	GjRisk risks[REMEMBERED_CALLS];
} remembered;

void
gj_remember_risks(const PlannerInfo *root)
{
	remembered.root = root;
	remembered.count = 0;
}

/* CaseTestExpr stands for a value that has been taken from a row, such as an array's element. */
static bool
find_row_value(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, CaseTestExpr) ||
		IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, SubLink))
		return true;
	return expression_tree_walker(node, find_row_value, NULL);
}

bool
gj_varies_by_row(void *expression)
{
	return find_row_value(expression, NULL);
}

static bool
is_stored_in_index(PlannerInfo *root, Node *expression)
{
	const RelOptInfo *rel;
	ListCell *cell;
	int relid;

	if (root == NULL || !bms_get_singleton_member(pull_varnos(root, expression), &relid) ||
		relid >= root->simple_rel_array_size || (rel = root->simple_rel_array[relid]) == NULL)
		return false;
	foreach (cell, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		if (index->indpred == NIL && list_member(index->indexprs, expression))
			return true;
	}
	return false;
}

/* A correlated subquery can do anything, but one that only looks for a row seldom does. */
static GjRisk
subquery_risk(SubLinkType type, bool is_correlated)
{
	return !is_correlated ? GJ_RISK_NONE : type == EXISTS_SUBLINK ? GJ_RISK_REMOTE : GJ_RISK_REAL;
}

/* The risk of an expression's top node, apart from that of its arguments. */
static GjRisk
own_risk(Node *node)
{
	switch (nodeTag(node))
	{
		case T_FuncExpr:
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_ScalarArrayOpExpr:
			return gj_call_risk((Expr *) node);
		case T_CoerceViaIO:
			return TypeCategory(exprType(node)) == TYPCATEGORY_STRING ? GJ_RISK_NONE : GJ_RISK_REAL;
		case T_CoerceToDomain:
			return DomainHasConstraints(exprType(node), NULL) ? GJ_RISK_REAL : GJ_RISK_NONE;
		case T_ArrayExpr:
			return ((ArrayExpr *) node)->multidims ? GJ_RISK_REAL : GJ_RISK_NONE;
		case T_SubscriptingRef:
			return ((SubscriptingRef *) node)->refassgnexpr != NULL ? GJ_RISK_REAL : GJ_RISK_NONE;
		case T_SubLink:
			return subquery_risk(((SubLink *) node)->subLinkType,
								 contain_vars_of_level(((SubLink *) node)->subselect, 1));
		case T_SubPlan:
			return subquery_risk(((SubPlan *) node)->subLinkType,
								 gj_varies_by_row(((SubPlan *) node)->args));
		case T_Aggref:
		case T_AlternativeSubPlan:
		case T_ArrayCoerceExpr:
		case T_BooleanTest:
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_CollateExpr:
		case T_ConvertRowtypeExpr:
		case T_FieldSelect:
		case T_List:
		case T_MinMaxExpr:
		case T_NamedArgExpr:
		case T_NullTest:
		case T_RelabelType:
		case T_RowCompareExpr:
		case T_RowExpr:
		case T_TargetEntry:
		case T_Var:
		case T_WindowFunc:
			return GJ_RISK_NONE;
		default:
			return GJ_RISK_REAL;
	}
}

static bool add_risks(Node *node, void *context);

/* The risk of an expression with all its arguments. */
static GjRisk
whole_risk(PlannerInfo *root, Node *node)
{
	Search search = {root, GJ_RISK_NONE};

	if (!gj_varies_by_row(node) ||
		((IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, CoerceViaIO)) &&
		 is_stored_in_index(root, node)))
		return GJ_RISK_NONE;
	search.risk = own_risk(node);
	if (search.risk < GJ_RISK_REAL)
		(void) expression_tree_walker(node, add_risks, &search);
	return search.risk;
}

static GjRisk
remembered_risk(PlannerInfo *root, Node *node)
{
	GjRisk risk;

	if (root == NULL || root != remembered.root || !(IsA(node, FuncExpr) || IsA(node, OpExpr)))
		return whole_risk(root, node);
	for (int i = 0; i < remembered.count; i++)
		if (remembered.calls[i] == node)
			return remembered.risks[i];
	risk = whole_risk(root, node);
	if (root == remembered.root && remembered.count < REMEMBERED_CALLS)
	{
		remembered.calls[remembered.count] = node;
		remembered.risks[remembered.count++] = risk;
	}
	return risk;
}

/* The plan below has computed a PlaceHolderVar, so it counts as a column. */
static bool
add_risks(Node *node, void *context)
{
	Search *search = context;
	GjRisk risk;

	if (node == NULL || IsA(node, PlaceHolderVar) || IsA(node, Var) || IsA(node, Query))
		return false;
	if (IsA(node, List))
		return expression_tree_walker(node, add_risks, search);
	risk = remembered_risk(search->root, node);
	search->risk = Max(search->risk, risk);
	return risk == GJ_RISK_REAL;
}

GjRisk
gj_risk(PlannerInfo *root, void *expression)
{
	Search search = {root, GJ_RISK_NONE};

	(void) add_risks(expression, &search);
	return search.risk;
}

static bool
has_part(Node *node, void *part)
{
	return node != NULL && (equal(node, part) || expression_tree_walker(node, has_part, part));
}

/* Whether an expression has a real risk in any part that the query does not have too. */
static bool
adds_real_risk(Node *node, void *query)
{
	if (node == NULL || !gj_varies_by_row(node) || has_part(query, node))
		return false;
	return own_risk(node) == GJ_RISK_REAL || expression_tree_walker(node, adds_real_risk, query);
}

const char *
gj_distance_risk(void *expression, GjMatchPlan *match, bool stops_early)
{
	const GjDistanceExpr *distance_expr = &match->options.distance_expr;
	List *of_one_row =
		list_make3(match->positions[GJ_INNER], match->positions[GJ_OUTER], match->bound);
	bool has_risky_bound =
		match->options.bound_kind == GJ_BOUND_PAIR && gj_risk(NULL, match->bound) == GJ_RISK_REAL;

	match->options.needs_whole_read |= distance_expr->formula.may_fail || has_risky_bound;
	if (distance_expr->formula.may_fail && stops_early)
		return "acos could fail for pairs that PostgreSQL may never come to. Write acos(least(1, ...)).";
	if (has_risky_bound && stops_early)
		return "The radius could fail for pairs that PostgreSQL may never come to.";
	if (distance_expr->is_in_strict_call && adds_real_risk((Node *) of_one_row, expression))
		return "A position or a radius inside a STRICT function could fail for rows that have a NULL. Compute it in the call's argument, or drop STRICT.";
	return NULL;
}
