/*
 * formula.c
 *		What all formulas share: their first steps, and the making of their positions.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "spellings/formula/formula.h"

/* No square of a coordinate overflows, and a nanosecond since 1970 is within it. */
#define LONGEST_POSITION 1e20

/* Both 0 to 360 and -180 to 180 are in use. */
#define GREATEST_LONGITUDE 360

/* With more rounding than this, the query's expression would decide too many pairs. */
#define WIDEST_ERROR 0.25

GjFormula *
gj_begin_formula(GjMetric metric, GjMatchPlan *match)
{
	match->options.distance_expr = (GjDistanceExpr){
		.metric = metric,
		.arithmetic = GJ_ARITHMETIC_FORMULA,
		.factor = 1,
		.rounded = true,
		.formula = {.error.absolute = 1e-100,
					.longest = gj_metric_on_globe(metric) ? GREATEST_LONGITUDE : LONGEST_POSITION},
	};
	return &match->options.distance_expr.formula;
}

bool
gj_has_one_axis(const GjMatchPlan *match)
{
	return match->options.distance_expr.arithmetic == GJ_ARITHMETIC_FORMULA &&
		   match->options.distance_expr.dims == 1;
}

static bool
has_type(List *const axes[GJ_SIDE_COUNT], Oid type)
{
	ListCell *cell;

	foreach (cell, list_concat_copy(axes[GJ_INNER], axes[GJ_OUTER]))
		if (exprType(lfirst(cell)) == type)
			return true;
	return false;
}

static Node *
cast(Node *number, Oid type)
{
	return coerce_to_target_type(NULL, number, exprType(number), type, -1, COERCION_EXPLICIT,
								 COERCE_IMPLICIT_CAST, -1);
}

/* A float4 goes by way of float8, since its own cast to numeric keeps only six digits. */
static Expr *
make_position(List *numbers, Oid type)
{
	ArrayExpr *array = makeNode(ArrayExpr);
	ListCell *cell;

	array->array_typeid = get_array_type(type);
	array->element_typeid = type;
	array->location = -1;
	foreach (cell, numbers)
	{
		Node *number = lfirst(cell);

		if (exprType(number) == FLOAT4OID)
			number = cast(number, FLOAT8OID);
		array->elements = lappend(array->elements, cast(number, type));
	}

	/* A point is quicker to make and to read. */
	if (type == FLOAT8OID && list_length(numbers) == 2)
		return (Expr *) makeFuncExpr(F_POINT_FLOAT8_FLOAT8, POINTOID, array->elements, InvalidOid,
									 InvalidOid, COERCE_EXPLICIT_CALL);
	return (Expr *) array;
}

/*
 * A numeric stays one, because its cast to float8 can fail and the reader's conversion cannot. On
 * the way a coordinate keeps 15 digits, and its product with a scale rounds again. So each position
 * moves by under 1e-14 of its length, or root dims times that under L1.
 */
bool
gj_set_axes(List *const axes[GJ_SIDE_COUNT], const double *scales, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;
	GjFormula *formula = &distance_expr->formula;
	Oid type = has_type(axes, NUMERICOID) ? NUMERICOID : FLOAT8OID;
	int dims = list_length(axes[GJ_INNER]);

	formula->scale_count = 0;
	for (int i = 0; i < dims; i++)
		if (scales[i] != 1)
			formula->scale_count = i + 1;
	if (dims > GJ_MAX_DIMS || formula->scale_count > GJ_SCALED_AXES)
		return false;
	memcpy(formula->scales, scales, formula->scale_count * sizeof(double));

	formula->merges = type == NUMERICOID || formula->scale_count > 0 || has_type(axes, INT8OID);
	if (gj_metric_on_globe(distance_expr->metric))
		formula->error.absolute += 2e-14 * 3 * GJ_PI * GJ_EARTH_RADIUS;
	else if (type == NUMERICOID)
		formula->slack = 2e-14 * sqrt(dims);
	else if (formula->merges)
		formula->slack = Max(formula->slack, 0x1p-50 * sqrt(dims));
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		match->positions[side] = make_position(axes[side], type);
	distance_expr->type = exprType((Node *) match->positions[GJ_INNER]);
	distance_expr->dims = dims;
	return true;
}

bool
gj_recognize_formula(const GjJoinSides *sides, Expr *expression, GjMatchPlan *match)
{
	GjFormula *formula = &match->options.distance_expr.formula;
	GjNormalForm form;

	if (!gj_normalize(sides, expression, &form) ||
		!(gj_match_plane(&form, match) || gj_match_sphere(&form, match) ||
		  gj_match_function(sides, &form, match)))
		return false;
	formula->error.relative += form.rounding;
	formula->seconds += form.seconds;
	formula->skips_nulls = form.skips_nulls;
	return formula->error.relative <= WIDEST_ERROR;
}
