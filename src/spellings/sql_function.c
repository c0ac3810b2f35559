/*
 * sql_function.c
 *		A SQL function's one expression, with a call's arguments in place of its parameters.
 *
 * PostgreSQL inlines no function that would then evaluate a dear argument twice, or that is STRICT
 * and has least() in it. Neither matters here, since the node still calls the function itself.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "executor/functions.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "spellings/function_body.h"
#include "spellings/sql_function.h"
#include "support/compat.h"
#include "support/extension_of.h"
#include "support/privileges.h"

/* Ends the search in functions that call themselves. */
#define MOST_CALLS 32

typedef struct Opener
{
	const GjJoinSides *sides;
	List *functions;
} Opener;

bool
gj_reads_both_sides(const GjJoinSides *sides, Node *expression)
{
	Relids relids = pull_varnos(sides->root, expression);

	return bms_overlap(relids, sides->relids[GJ_INNER]) &&
		   (sides->outer_is_value || bms_overlap(relids, sides->relids[GJ_OUTER]));
}

/* The only statement of a SQL function, or NULL. */
static Query *
parse_body(HeapTuple tuple, Expr *call)
{
	bool is_null;
	Datum stored = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &is_null);
	const char *source;
	List *statements;

	if (!is_null)
	{
		Node *body = stringToNode(TextDatumGetCString(stored));

		statements = IsA(body, List) ? linitial((List *) body) : list_make1(body);
		return list_length(statements) == 1 ? linitial(statements) : NULL;
	}
	source = TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &is_null));
	statements = pg_parse_query(source);
	if (list_length(statements) != 1)
		return NULL;
	return parse_analyze_withcb(
		linitial(statements), source, (ParserSetupHook) sql_fn_parser_setup,
		prepare_sql_fn_parse_info(tuple, (Node *) call, exprInputCollation((Node *) call)), NULL);
}

/*
 * Whether a NULL argument makes a NULL of a position or of the bound. least() and greatest() on
 * both sides may stand in the way, since a formula with those treats NULLs by itself.
 */
static bool
passes_null(const GjJoinSides *sides, Expr *body, Expr *argument)
{
	GjCall call = gj_call_of(body);
	List *parts = NIL;
	ListCell *cell;

	if (equal(body, argument))
		return true;
	if (IsA(body, RelabelType))
		parts = list_make1(((RelabelType *) body)->arg);
	else if (IsA(body, SubscriptingRef) && ((SubscriptingRef *) body)->refassgnexpr == NULL)
		parts = list_make1(((SubscriptingRef *) body)->refexpr);
	else if (IsA(body, MinMaxExpr) && gj_reads_both_sides(sides, (Node *) body))
		parts = ((MinMaxExpr *) body)->args;
	else if (IsA(body, BoolExpr) && ((BoolExpr *) body)->boolop == AND_EXPR)
		parts = ((BoolExpr *) body)->args;
	else if (OidIsValid(call.function) && func_strict(call.function))
		parts = call.arguments;
	foreach (cell, parts)
		if (passes_null(sides, lfirst(cell), argument))
			return true;
	return false;
}

/* Sets *body, or returns why not. */
static const char *
read_body(const GjJoinSides *sides, HeapTuple tuple, Expr *call, Node **body)
{
	Form_pg_proc function = (Form_pg_proc) GETSTRUCT(tuple);
	List *arguments = gj_call_of(call).arguments;
	ListCell *cell;

	if (function->prolang != SQLlanguageId)
		return "is not in LANGUAGE sql";
	if (function->provolatile == PROVOLATILE_VOLATILE)
		return "is VOLATILE";
	if (function->prosecdef)
		return "is SECURITY DEFINER";
	if (!heap_attisnull(tuple, Anum_pg_proc_proconfig, NULL))
		return "has a SET clause";
	if (!gj_may_execute(function->oid) || FmgrHookIsNeeded(function->oid))
		return "is not open to this user";
	if (function->proretset || function->pronargs != list_length(arguments) ||
		get_typtype(function->prorettype) == TYPTYPE_PSEUDO ||
		(*body = gj_body_as_expression(parse_body(tuple, call), arguments)) == NULL)
		return "is not a single expression";

	*body = coerce_to_target_type(NULL, *body, exprType(*body), function->prorettype, -1,
								  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (*body == NULL || !gj_can_be_evaluated_early((Expr *) arguments))
		return "is not a single expression of its arguments";
	*body = gj_fold_constants(sides->root, *body);
	foreach (cell, arguments)
		if (function->proisstrict &&
			(IsA(lfirst(cell), Const) ? ((Const *) lfirst(cell))->constisnull
									  : !passes_null(sides, (Expr *) *body, lfirst(cell))))
			return "is STRICT in an argument whose NULL its expression ignores";
	return NULL;
}

static const char *
open_call(const GjJoinSides *sides, Expr *call, Node **body)
{
	Oid function = gj_call_of(call).function;
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const char *obstacle;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	obstacle = read_body(sides, tuple, call, body);
	ReleaseSysCache(tuple);
	return obstacle;
}

const char *
gj_function_obstacle(const GjJoinSides *sides, Expr *call)
{
	Node *body;

	return open_call(sides, call, &body);
}

/* The functions of earthdistance are known by their names, and so stay closed. */
static bool
may_open(const GjJoinSides *sides, Node *node)
{
	Oid function =
		IsA(node, FuncExpr) || IsA(node, OpExpr) ? gj_call_of((Expr *) node).function : InvalidOid;
	const char *extension;

	if (function < FirstNormalObjectId || !gj_reads_both_sides(sides, node))
		return false;
	extension = gj_extension_of(ProcedureRelationId, function);
	return extension == NULL || strcmp(extension, "earthdistance") != 0;
}

/* The plan below computes a PlaceHolderVar, so nothing in one is opened. */
static bool
has_call_to_open(Node *node, void *sides)
{
	return node != NULL && !IsA(node, PlaceHolderVar) &&
		   (may_open(sides, node) || expression_tree_walker(node, has_call_to_open, sides));
}

static Node *
open_calls(Node *node, void *context)
{
	Opener *opener = context;
	Node *body;

	if (node == NULL || IsA(node, PlaceHolderVar))
		return node;
	if (list_length(opener->functions) >= MOST_CALLS || !may_open(opener->sides, node) ||
		open_call(opener->sides, (Expr *) node, &body) != NULL)
		return expression_tree_mutator(node, open_calls, context);
	opener->functions = lappend_oid(opener->functions, gj_call_of((Expr *) node).function);
	return open_calls(body, context);
}

Expr *
gj_open_functions(const GjJoinSides *sides, Expr *expression, List **functions)
{
	Opener opener = {sides};
	Node *opened = has_call_to_open((Node *) expression, (void *) sides)
					   ? open_calls((Node *) expression, &opener)
					   : NULL;

	*functions = opener.functions;
	return opener.functions != NIL ? (Expr *) opened : NULL;
}
