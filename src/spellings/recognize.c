/*
 * recognize.c
 *		The table of distance functions, and the expressions that are built on them.
 *
 * Operators are known by their functions, and those by the extension that they belong to.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "spellings/bound.h"
#include "spellings/formula/formula.h"
#include "spellings/pair_bound.h"
#include "spellings/sql_function.h"
#include "spellings/unwrap.h"
#include "support/extension_of.h"

/* Roughly what it takes to call a SQL function that is not inlined. */
#define SQL_CALL_SECONDS 1e-6

#define NEGATED 0x1 /* the function returns minus the distance */
#define WITHIN 0x2  /* it compares the distance with its third argument */
#define ARC 0x4     /* it returns the arc over the distance */
#define INSIDE 0x8  /* its first argument lies in its second, and not the other way round */

/* A function that means one of our distances. An operator is known by its function. */
typedef struct Spelling
{
	const char *extension;
	const char *function;
	const char *type; /* of its arguments, or NULL for any that holds coordinates */
	GjMetric metric;
	GjArithmetic arithmetic;
	int flags;
	GjShapeTest predicate; /* unless 0, the function is true only of shapes at distance 0 */
} Spelling;

#define PREDICATE(name) "postgis", name, "geometry", GJ_METRIC_L2, GJ_ARITHMETIC_PLANE
#define ON_GLOBE(name) "postgis", name, "geography", GJ_METRIC_HAVERSINE, GJ_ARITHMETIC_SPHERE

static const Spelling spellings[] = {
	{"vector", "l2_distance", NULL, GJ_METRIC_L2, GJ_ARITHMETIC_FLOAT32},
	{"vector", "l1_distance", NULL, GJ_METRIC_L1, GJ_ARITHMETIC_FLOAT32},
	{"vector", "cosine_distance", NULL, GJ_METRIC_COSINE, GJ_ARITHMETIC_FLOAT32},
	{"vector", "inner_product", NULL, GJ_METRIC_INNER_PRODUCT, GJ_ARITHMETIC_FLOAT32, NEGATED},
	{"vector", "vector_negative_inner_product", NULL, GJ_METRIC_INNER_PRODUCT,
	 GJ_ARITHMETIC_FLOAT32},
	{"vector", "halfvec_negative_inner_product", NULL, GJ_METRIC_INNER_PRODUCT,
	 GJ_ARITHMETIC_FLOAT32},
	{"vector", "hamming_distance", NULL, GJ_METRIC_HAMMING, GJ_ARITHMETIC_EXACT},
	{"vector", "jaccard_distance", NULL, GJ_METRIC_JACCARD, GJ_ARITHMETIC_EXACT},
	{"cube", "cube_distance", NULL, GJ_METRIC_L2, GJ_ARITHMETIC_FLOAT64},
	{"cube", "distance_taxicab", NULL, GJ_METRIC_L1, GJ_ARITHMETIC_FLOAT64},
	{"cube", "distance_chebyshev", NULL, GJ_METRIC_LINF, GJ_ARITHMETIC_FLOAT64},
	{"earthdistance", "earth_distance", NULL, GJ_METRIC_L2, GJ_ARITHMETIC_FLOAT64, ARC},
	{"postgis", "st_distance", "geometry", GJ_METRIC_L2, GJ_ARITHMETIC_PLANE},
	{"postgis", "geometry_distance_centroid", "geometry", GJ_METRIC_L2, GJ_ARITHMETIC_PLANE},
	{"postgis", "st_dwithin", "geometry", GJ_METRIC_L2, GJ_ARITHMETIC_PLANE, WITHIN},
	{"postgis", "st_3ddistance", "geometry", GJ_METRIC_L2, GJ_ARITHMETIC_SPACE},
	{"postgis", "st_3ddwithin", "geometry", GJ_METRIC_L2, GJ_ARITHMETIC_SPACE, WITHIN},
	{"postgis", "st_distance", "geography", GJ_METRIC_HAVERSINE, GJ_ARITHMETIC_SPHEROID},
	{"postgis", "st_dwithin", "geography", GJ_METRIC_HAVERSINE, GJ_ARITHMETIC_SPHEROID, WITHIN},
	{"postgis", "geography_distance_knn", "geography", GJ_METRIC_HAVERSINE, GJ_ARITHMETIC_SPHERE},
	{PREDICATE("st_intersects"), 0, GJ_SHAPES_INTERSECT},
	{PREDICATE("st_contains"), 0, GJ_SHAPES_BUILD_HOLDS},
	{PREDICATE("st_containsproperly"), 0, GJ_SHAPES_BUILD_HOLDS},
	{PREDICATE("st_covers"), 0, GJ_SHAPES_BUILD_HOLDS},
	{PREDICATE("st_within"), INSIDE, GJ_SHAPES_BUILD_HOLDS},
	{PREDICATE("st_coveredby"), INSIDE, GJ_SHAPES_BUILD_HOLDS},
	{PREDICATE("st_touches"), 0, GJ_SHAPES_TOUCH},
	{PREDICATE("st_overlaps"), 0, GJ_SHAPES_CROSS},
	{PREDICATE("st_crosses"), 0, GJ_SHAPES_CROSS},
	{ON_GLOBE("st_intersects"), 0, GJ_SHAPES_INTERSECT},
	{ON_GLOBE("st_covers"), 0, GJ_SHAPES_BUILD_HOLDS},
	{ON_GLOBE("st_coveredby"), INSIDE, GJ_SHAPES_BUILD_HOLDS},
	{"gpujoin", "gpujoin_distance", NULL, GJ_METRIC_L2, GJ_ARITHMETIC_OURS},
};

static const Spelling point_spelling = {.metric = GJ_METRIC_L2,
										.arithmetic = GJ_ARITHMETIC_FLOAT64};
static const Spelling bit_spelling = {.metric = GJ_METRIC_HAMMING,
									  .arithmetic = GJ_ARITHMETIC_EXACT};

GjCall
gj_call_of(Expr *expression)
{
	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	if (IsA(expression, FuncExpr))
		return (GjCall){((FuncExpr *) expression)->funcid, ((FuncExpr *) expression)->args};
	if (!IsA(expression, OpExpr))
		return (GjCall){InvalidOid, NIL};
	set_opfuncid((OpExpr *) expression);
	return (GjCall){((OpExpr *) expression)->opfuncid, ((OpExpr *) expression)->args};
}

static bool
comes_from_superuser(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form;
	bool result;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	form = (Form_pg_proc) GETSTRUCT(tuple);
	result = form->prolang == ClanguageId || superuser_arg(form->proowner);
	ReleaseSysCache(tuple);
	return result;
}

/* Whoever installs a trusted extension, such as cube, can add functions of their own to it. */
static bool
belongs_to(Oid function, const char *extension)
{
	const char *owner = gj_extension_of(ProcedureRelationId, function);

	return owner != NULL && strcmp(owner, extension) == 0 && comes_from_superuser(function);
}

bool
gj_function_is(Oid function, const char *extension, const char *name)
{
	return function >= FirstNormalObjectId && strcmp(get_func_name(function), name) == 0 &&
		   belongs_to(function, extension);
}

bool
gj_can_be_evaluated_early(Expr *expression)
{
	return !contain_volatile_functions((Node *) expression) &&
		   !contain_subplans((Node *) expression);
}

int
gj_side_of(const GjJoinSides *sides, Expr *expression)
{
	Relids relids = pull_varnos(sides->root, (Node *) expression);

	for (int side = 0; side < GJ_SIDE_COUNT && !bms_is_empty(relids); side++)
		if (bms_is_subset(relids, sides->relids[side]))
			return gj_can_be_evaluated_early(expression) ? side : -1;
	return -1;
}

static int
side_of_operand(const GjJoinSides *sides, Expr *operand)
{
	if (sides->outer_is_value && bms_is_empty(pull_varnos(sides->root, (Node *) operand)))
		return gj_can_be_evaluated_early(operand) ? GJ_OUTER : -1;
	return gj_side_of(sides, operand);
}

bool
gj_split_operands(const GjJoinSides *sides, List *arguments, Expr *operands[GJ_SIDE_COUNT])
{
	int side = side_of_operand(sides, linitial(arguments));

	if (side < 0 || side_of_operand(sides, lsecond(arguments)) != !side)
		return false;
	operands[side] = linitial(arguments);
	operands[!side] = lsecond(arguments);
	return true;
}

/*
 * Turns the call (a # b)::bit(n) on integers into the xor of two positions. The cast copies, drops
 * or repeats bits, so it can be applied to each operand instead. One that keeps all is left out.
 */
static bool
split_integer_xor(Expr *cast, GjCall *call)
{
	GjCall difference;
	List *operands = NIL;
	ListCell *cell;

	if (!IsA(cast, FuncExpr) ||
		(call->function != F_BIT_INT4_INT4 && call->function != F_BIT_INT8_INT4))
		return false;
	difference = gj_call_of(linitial(call->arguments));
	if (difference.function != F_INT4XOR && difference.function != F_INT8XOR)
		return false;
	foreach (cell, difference.arguments)
	{
		FuncExpr *own = (FuncExpr *) copyObject(cast);

		linitial(own->args) = lfirst(cell);
		operands = lappend(operands, own);
	}
	call->arguments = exprTypmod((Node *) cast) == (difference.function == F_INT4XOR ? 32 : 64)
						  ? difference.arguments
						  : operands;
	return true;
}

/* A call's spelling, or NULL. For bit_count(a # b), *call becomes the a # b. */
static const Spelling *
find_spelling(GjCall *call)
{
	const char *name;

	if (call->function == F_POINT_DISTANCE)
		return &point_spelling;
	if (call->function == F_BIT_COUNT_BIT)
	{
		Expr *bits = linitial(call->arguments);

		*call = gj_call_of(bits);
		return call->function == F_BITXOR || split_integer_xor(bits, call) ? &bit_spelling : NULL;
	}
	if (call->function < FirstNormalObjectId || list_length(call->arguments) < 2)
		return NULL;

	name = get_func_name(call->function);
	for (const Spelling *spelling = spellings; spelling < spellings + lengthof(spellings);
		 spelling++)
		if (strcmp(spelling->function, name) == 0 &&
			belongs_to(call->function, spelling->extension))
		{
			const GjColumnType *type = gj_column_type(exprType(linitial(call->arguments)));

			if (type != NULL && (spelling->type == NULL ||
								 (type->name != NULL && strcmp(type->name, spelling->type) == 0)))
				return spelling;
		}
	return NULL;
}

/* The last argument of gpujoin_distance is its metric. That of ST_Distance is use_spheroid. */
static bool
apply_last_argument(const Const *last, const GjColumnType *type, GjDistanceExpr *distance_expr)
{
	if (distance_expr->arithmetic == GJ_ARITHMETIC_SPHEROID)
	{
		if (!IsA(last, Const) || last->consttype != BOOLOID || last->constisnull)
			return false;
		if (!DatumGetBool(last->constvalue))
			distance_expr->arithmetic = GJ_ARITHMETIC_SPHERE;
	}
	if (distance_expr->arithmetic != GJ_ARITHMETIC_OURS)
		return true;
	if (!IsA(last, Const) || last->consttype != TEXTOID)
		return false;
	distance_expr->metric = type->default_metric;
	return (last->constisnull ||
			gj_find_metric(TextDatumGetCString(last->constvalue), &distance_expr->metric)) &&
		   (gj_column_type_under(distance_expr->metric, distance_expr->type)->encoding ==
			GJ_ENCODING_BIT) == gj_metric_on_bits(distance_expr->metric);
}

static int32
fixed_dims(const GjDistanceExpr *distance_expr, const GjColumnType *type, Expr *position)
{
	if (distance_expr->arithmetic >= GJ_ARITHMETIC_PLANE)
		return distance_expr->arithmetic == GJ_ARITHMETIC_SPACE ? 3 : 2;
	if (type->open == gj_open_pgvector || distance_expr->type == BITOID)
		return Max(exprTypmod((Node *) position), 0);
	return gj_column_type_under(distance_expr->metric, distance_expr->type)->dims;
}

/* Fills in the positions, the metric and the dimensions, once unwrapping has found the call. */
static bool
apply_spelling(const GjJoinSides *sides, const Spelling *spelling, GjCall call, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;
	const GjColumnType *type;

	if (!gj_split_operands(sides, call.arguments, match->positions))
		return false;
	distance_expr->metric = spelling->metric;
	distance_expr->arithmetic = spelling->arithmetic;
	distance_expr->shapes =
		spelling->arithmetic >= GJ_ARITHMETIC_PLANE && spelling->arithmetic != GJ_ARITHMETIC_SPACE
			? GJ_SHAPES_WITHIN
			: GJ_SHAPES_NONE;
	distance_expr->type = exprType((Node *) match->positions[GJ_INNER]);
	distance_expr->factor *= spelling->flags & NEGATED ? -1 : 1;
	type = gj_column_type(distance_expr->type);
	if (type == NULL || type != gj_column_type(exprType((Node *) match->positions[GJ_OUTER])) ||
		!apply_last_argument(llast(call.arguments), type, distance_expr) ||
		((spelling->flags & ARC) && !gj_add_arc(sides->root, call.function, distance_expr)))
		return false;
	distance_expr->dims = Max(fixed_dims(distance_expr, type, match->positions[GJ_INNER]),
							  fixed_dims(distance_expr, type, match->positions[GJ_OUTER]));
	return distance_expr->dims <= GJ_MAX_DIMS &&
		   (distance_expr->sphere_radius == 0 ||
			(distance_expr->metric == GJ_METRIC_L2 &&
			 distance_expr->arithmetic == GJ_ARITHMETIC_FLOAT64));
}

/* Puts the steps that were taken into around on top of a formula, which they have rounded. */
static bool
recognize_rounded_formula(const GjJoinSides *sides, Expr *expression, GjDistanceExpr around,
						  GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;

	if (!gj_recognize_formula(sides, expression, match) || around.sphere_radius > 0 ||
		distance_expr->formula.curve != GJ_CURVE_STRAIGHT)
		return false;
	distance_expr->offset *= around.factor;
	distance_expr->factor *= around.factor;
	distance_expr->formula.error.absolute +=
		(around.noise + (GJ_FEW_ROUNDINGS + around.blur) * fabs(distance_expr->offset)) /
		fabs(distance_expr->factor);
	distance_expr->formula.error.relative += around.blur;
	distance_expr->offset += around.offset;
	return isnormal(distance_expr->factor);
}

/* Recognizes a function of the table, under any steps that keep its order. */
static bool
recognize_spelling(const GjJoinSides *sides, Expr *expression, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;
	GjDistanceExpr rounding = {0};
	Expr *rounded = NULL;
	bool refuses_nan = false;

	*distance_expr = (GjDistanceExpr){.factor = 1};
	for (int step = 0; step <= GJ_MOST_STEPS && expression != NULL; step++)
	{
		GjCall call = gj_call_of(expression);
		const Spelling *spelling = find_spelling(&call);

		if (spelling != NULL)
		{
			if ((spelling->flags & WITHIN) || spelling->predicate != GJ_SHAPES_NONE ||
				!apply_spelling(sides, spelling, call, match))
				return false;
			distance_expr->noise /= fabs(distance_expr->factor);

			/* Outside PostGIS a degenerate row gives NaN, and one pair speaks for all of them. */
			return !refuses_nan || distance_expr->arithmetic >= GJ_ARITHMETIC_PLANE;
		}
		call = gj_call_of(expression);
		expression = gj_unwrap(sides->root, call, distance_expr);
		refuses_nan |= gj_step_of(call.function) == GJ_STEP_TO_INTEGER;
		if (gj_step_of(call.function) >= GJ_STEP_TO_PLACES)
		{
			rounded = expression;
			rounding = *distance_expr;
		}
	}
	return rounded != NULL && recognize_rounded_formula(sides, rounded, rounding, match);
}

static bool
recognize_distance(const GjJoinSides *sides, Expr *expression, GjMatchPlan *match)
{
	if (IsA(expression, CaseExpr))
		return gj_recognize_shortcut(sides, (CaseExpr *) expression, match);
	return !IsA(expression, Var) && !IsA(expression, Const) &&
		   (recognize_spelling(sides, expression, match) ||
			gj_recognize_formula(sides, expression, match));
}

/* Tries an expression as it is, and then with its SQL functions opened. Sets match on success. */
static bool
recognize_through_functions(const GjJoinSides *sides, Expr *expression, GjRecognizer recognize,
							GjMatchPlan *match)
{
	GjMatchPlan found = *match;
	List *functions = NIL;
	ListCell *cell;

	if (!recognize(sides, expression, &found))
	{
		found = *match;
		expression = gj_open_functions(sides, expression, &functions);
		if (expression == NULL || !recognize(sides, expression, &found))
			return false;
	}
	foreach (cell, functions)
	{
		record_plan_function_dependency(sides->root, lfirst_oid(cell));
		found.options.distance_expr.is_in_strict_call |= func_strict(lfirst_oid(cell));
		found.options.distance_expr.formula.seconds += SQL_CALL_SECONDS;
	}
	*match = found;
	return true;
}

bool
gj_recognize_distance_expr(const GjJoinSides *sides, Expr *expression, GjMatchPlan *match)
{
	return recognize_through_functions(sides, expression, recognize_distance, match);
}

int
gj_comparison_strategy(Oid operator, Oid type)
{
	return get_op_opfamily_strategy(operator,
									lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
}

static bool
recognize_comparison(const GjJoinSides *sides, OpExpr *clause, GjMatchPlan *match)
{
	Oid type = exprType(linitial(clause->args));
	int strategy = list_length(clause->args) == 2 && gj_is_number(type)
					   ? gj_comparison_strategy(clause->opno, type)
					   : InvalidStrategy;
	GjMatchPlan untouched = *match;

	if (strategy == InvalidStrategy || strategy == BTEqualStrategyNumber)
		return false;
	for (int i = 0; i < 2; i++)
	{
		bool stays_below = (strategy < BTEqualStrategyNumber) == (i == 0);

		if (recognize_distance(sides, list_nth(clause->args, i), match) &&
			stays_below == (match->options.distance_expr.factor > 0) &&
			gj_recognize_bound(sides, list_nth(clause->args, !i), match))
			return true;
	}
	*match = untouched;
	for (int i = 0; i < 2; i++)
		if (gj_recognize_gap(sides, clause, i, (strategy < BTEqualStrategyNumber) == (i == 0),
							 recognize_distance, match))
			return true;
	return false;
}

bool
gj_is_within_function(GjCall call)
{
	const Spelling *spelling = find_spelling(&call);

	return spelling != NULL && (spelling->flags & WITHIN);
}

/* A predicate is a threshold of 0 that no pair surely passes, unless the engine has proven it. */
static bool
recognize_predicate(const GjJoinSides *sides, const Spelling *spelling, GjCall call,
					GjMatchPlan *match)
{
	Expr *holder = list_nth(call.arguments, spelling->flags & INSIDE ? 1 : 0);

	match->options.distance_expr = (GjDistanceExpr){.factor = 1};
	if (list_length(call.arguments) != 2 || !apply_spelling(sides, spelling, call, match))
		return false;
	match->options.distance_expr.shapes =
		spelling->predicate == GJ_SHAPES_BUILD_HOLDS && holder != match->positions[GJ_INNER]
			? GJ_SHAPES_PROBE_HOLDS
			: spelling->predicate;
	return gj_recognize_bound(sides,
							  (Expr *) makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8),
												 Float8GetDatum(0), false, true),
							  match);
}

static bool
recognize_within(const GjJoinSides *sides, GjCall call, GjMatchPlan *match)
{
	const Spelling *spelling = find_spelling(&call);

	if (spelling != NULL && spelling->predicate != GJ_SHAPES_NONE)
		return recognize_predicate(sides, spelling, call, match);
	if (spelling == NULL || !(spelling->flags & WITHIN))
		return false;
	match->options.distance_expr = (GjDistanceExpr){.factor = 1};
	match->options.negative_bound_fails = spelling->metric == GJ_METRIC_L2;
	return apply_spelling(sides, spelling, call, match) &&
		   gj_recognize_bound(sides, lthird(call.arguments), match);
}

static bool
recognize_condition(const GjJoinSides *sides, Expr *clause, GjMatchPlan *match)
{
	if (is_andclause(clause))
		return gj_recognize_box(sides, ((BoolExpr *) clause)->args, match);
	if (gj_recognize_area(sides, gj_call_of(clause), match))
		return true;
	return IsA(clause, OpExpr) ? recognize_comparison(sides, (OpExpr *) clause, match)
							   : recognize_within(sides, gj_call_of(clause), match);
}

bool
gj_is_ordinary_comparison(const GjJoinSides *sides, Expr *clause)
{
	const OpExpr *comparison = (const OpExpr *) clause;
	ListCell *cell;

	if (!IsA(clause, OpExpr) || comparison->opno >= FirstGenbkiObjectId)
		return false;
	foreach (cell, comparison->args)
		if (!IsA(lfirst(cell), Var) && !IsA(lfirst(cell), Const) &&
			gj_reads_both_sides(sides, lfirst(cell)))
			return false;
	return TypeCategory(exprType(linitial(comparison->args))) != TYPCATEGORY_GEOMETRIC;
}

bool
gj_recognize_threshold(const GjJoinSides *sides, Expr *clause, GjMatchPlan *match)
{
	return !gj_is_ordinary_comparison(sides, clause) &&
		   recognize_through_functions(sides, clause, recognize_condition, match);
}
