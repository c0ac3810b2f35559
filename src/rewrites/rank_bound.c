/*
 * rank_bound.c
 *		Finding conditions such as rank <= 3 in the levels that read a subquery or a WITH query.
 *
 * Each such condition is false for NULL. So it also drops the rows that an outer join pads because
 * a row of greater rank is no longer there.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "rewrites/rank_bound.h"
#include "rewrites/split_join.h"

/* More rows than any table has. The sum of two such counts does not overflow. */
#define ALL_ROWS (INT64CONST(1) << 61)

typedef struct Column
{
	int index;
	AttrNumber number;
} Column;

/* The search for all who read a WITH query. */
typedef struct Readers
{
	const CommonTableExpr *cte;
	AttrNumber column;
	List *bounds; /* with NULL for a reader that has none */
} Readers;

Node *
gj_row_count(int64 count)
{
	return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(count), false,
							  FLOAT8PASSBYVAL);
}

/* GREATEST or LEAST, which skip NULL values. Returns NULL if an item of the list is missing. */
static Node *
extreme(MinMaxOp which, List *counts)
{
	MinMaxExpr *result = makeNode(MinMaxExpr);

	result->minmaxtype = INT8OID;
	result->op = which;
	result->args = counts;
	result->location = -1;
	return counts == NIL || list_member_ptr(counts, NULL) ? NULL : (Node *) result;
}

static Node *
without_integer_casts(Node *node)
{
	while (IsA(node, FuncExpr) && (((FuncExpr *) node)->funcid == F_INT8_INT4 ||
								   ((FuncExpr *) node)->funcid == F_INT8_INT2 ||
								   ((FuncExpr *) node)->funcid == F_INT4_INT8))
		node = linitial(((FuncExpr *) node)->args);
	return node;
}

/* An integer as a bigint, if it is a constant or a parameter, whose evaluation cannot fail. */
static Node *
as_count(Node *value)
{
	Node *bare = without_integer_casts(eval_const_expressions(NULL, value));

	if (!IsA(bare, Const) && !(IsA(bare, Param) && ((Param *) bare)->paramkind == PARAM_EXTERN))
		return NULL;
	return eval_const_expressions(NULL, coerce_to_target_type(NULL, bare, exprType(bare), INT8OID,
															  -1, COERCION_IMPLICIT,
															  COERCE_IMPLICIT_CAST, -1));
}

static bool
is_column(Node *node, Column column)
{
	const Var *var = (const Var *) without_integer_casts(node);

	return IsA(var, Var) && var->varlevelsup == 0 && var->varno == column.index &&
		   var->varattno == column.number;
}

static Node *
bound_of_comparison(const OpExpr *clause, Column column)
{
	bool is_commuted = !is_column(linitial(clause->args), column);
	int strategy;
	Const *count;

	if (is_commuted && !is_column(llast(clause->args), column))
		return NULL;
	strategy = get_op_opfamily_strategy(clause->opno, INTEGER_BTREE_FAM_OID);
	if (strategy == InvalidStrategy)
		return NULL;
	if (is_commuted)
		strategy = BTMaxStrategyNumber + 1 - strategy;
	if (strategy > BTEqualStrategyNumber)
		return NULL;
	count = (Const *) as_count(list_nth(clause->args, !is_commuted));
	if (strategy == BTLessStrategyNumber && count != NULL && IsA(count, Const) &&
		!count->constisnull)
		return gj_row_count(Max(DatumGetInt64(count->constvalue), 1) - 1);
	return (Node *) count;
}

static List *
elements_of(Node *array)
{
	const Const *constant = (const Const *) array;
	List *elements = NIL;
	ArrayIterator iterator;
	Oid type = get_element_type(exprType(array));
	Datum value;
	bool is_null;

	if (IsA(array, ArrayExpr) && !((ArrayExpr *) array)->multidims)
		return ((ArrayExpr *) array)->elements;
	if (!IsA(array, Const) || constant->constisnull || !OidIsValid(type))
		return NIL;
	iterator = array_create_iterator(DatumGetArrayTypeP(constant->constvalue), 0, NULL);
	while (array_iterate(iterator, &value, &is_null))
		elements = lappend(elements,
						   makeConst(type, -1, InvalidOid, get_typlen(type), value, is_null, true));
	return elements;
}

static Node *
bound_of_list(const ScalarArrayOpExpr *clause, Column column)
{
	List *counts = NIL;
	ListCell *cell;

	if (!clause->useOr || !is_column(linitial(clause->args), column) ||
		get_op_opfamily_strategy(clause->opno, INTEGER_BTREE_FAM_OID) != BTEqualStrategyNumber)
		return NULL;
	foreach (cell, elements_of(eval_const_expressions(NULL, lsecond(clause->args))))
		counts = lappend(counts, as_count(lfirst(cell)));
	return extreme(IS_GREATEST, counts);
}

/* A parameter that is NULL lets no row pass its comparison, so GREATEST and LEAST may skip it. */
static Node *
bound_of_condition(Node *condition, Column column)
{
	List *bounds = NIL;
	ListCell *cell;

	check_stack_depth();
	if (condition == NULL)
		return NULL;
	if (is_opclause(condition))
		return bound_of_comparison((OpExpr *) condition, column);
	if (IsA(condition, ScalarArrayOpExpr))
		return bound_of_list((ScalarArrayOpExpr *) condition, column);
	if (!is_andclause(condition) && !is_orclause(condition))
		return NULL;
	foreach (cell, ((BoolExpr *) condition)->args)
	{
		Node *bound = bound_of_condition(lfirst(cell), column);

		if (bound != NULL || is_orclause(condition))
			bounds = lappend(bounds, bound);
	}
	return extreme(is_orclause(condition) ? IS_GREATEST : IS_LEAST, bounds);
}

/* Looks in WHERE, and in each ON whose join does not preserve the column's side. */
static Node *
bound_of_tree(Node *tree, Column column)
{
	const JoinExpr *join = (const JoinExpr *) tree;
	Node *bound = NULL;
	bool is_left;
	ListCell *cell;

	if (IsA(tree, RangeTblRef) || !bms_is_member(column.index, gj_members_of(tree)))
		return NULL;
	if (IsA(tree, FromExpr))
	{
		bound = bound_of_condition(((FromExpr *) tree)->quals, column);
		foreach (cell, ((FromExpr *) tree)->fromlist)
			bound = bound != NULL ? bound : bound_of_tree(lfirst(cell), column);
		return bound;
	}
	is_left = bms_is_member(column.index, gj_members_of(join->larg));
	if (join->jointype == JOIN_INNER || join->jointype == (is_left ? JOIN_RIGHT : JOIN_LEFT))
		bound = bound_of_condition(join->quals, column);
	return bound != NULL ? bound : bound_of_tree(is_left ? join->larg : join->rarg, column);
}

static Node *bound_of_output(const GjLevel *level, AttrNumber column);

/* A reader that runs a volatile function before it drops a row must still be given that row. */
static Node *
bound_of_reader(const GjLevel *reader, Column column)
{
	Query *query = reader->query;
	Query sources = {.type = T_Query, .rtable = query->rtable, .jointree = query->jointree};
	Node *bound;
	ListCell *cell;

	if (query->commandType == CMD_MERGE || contain_volatile_functions((Node *) &sources))
		return NULL;
	bound = bound_of_tree((Node *) query->jointree, column);
	if (bound != NULL || !gj_only_projects(query) || contain_volatile_functions((Node *) query))
		return bound;
	foreach (cell, query->targetList)
		if (bound == NULL && is_column((Node *) lfirst_node(TargetEntry, cell)->expr, column))
			bound = bound_of_output(reader, lfirst_node(TargetEntry, cell)->resno);
	return bound;
}

static void
note_readers(const GjLevel *level, void *context)
{
	Readers *readers = context;
	GjLevel source;

	for (int index = 1; index <= list_length(level->query->rtable); index++)
		if (gj_level_of_entry(level, index, &source) && source.cte == readers->cte)
			readers->bounds =
				lappend(readers->bounds, bound_of_reader(level, (Column){index, readers->column}));
}

static Node *
bound_of_output(const GjLevel *level, AttrNumber column)
{
	Readers readers = {level->cte, column};

	check_stack_depth();
	if (level->index > 0)
		return bound_of_reader(level->parent, (Column){level->index, column});
	if (level->cte == NULL || level->cte->cterecursive)
		return NULL;
	gj_visit_levels(level->parent, note_readers, &readers);
	return extreme(IS_GREATEST, readers.bounds);
}

Node *
gj_rank_bound(const GjLevel *level, AttrNumber column)
{
	Node *bound = bound_of_output(level, column);

	return eval_const_expressions(NULL, extreme(IS_GREATEST, list_make2(bound, gj_row_count(1))));
}

/* A NULL limit means all rows, and a NULL offset none. The level itself rejects negative ones. */
Node *
gj_limit_bound(const Query *query)
{
	Node *all = gj_row_count(ALL_ROWS);
	Node *count = extreme(IS_LEAST, list_make2(as_count(query->limitCount), all));
	Node *offset = query->limitOffset != NULL ? as_count(query->limitOffset) : gj_row_count(0);

	count = extreme(IS_GREATEST, list_make2(count, gj_row_count(1)));
	offset = extreme(IS_GREATEST, list_make2(offset, gj_row_count(0)));
	offset = extreme(IS_LEAST, list_make2(offset, all));
	if (count == NULL || offset == NULL)
		return NULL;
	return eval_const_expressions(NULL, (Node *) makeFuncExpr(F_INT8PL, INT8OID,
															  list_make2(count, offset), InvalidOid,
															  InvalidOid, COERCE_EXPLICIT_CALL));
}
