/*
 * areas.c
 *		A point against ST_Buffer or ST_Expand of another point, as a threshold on their distance.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "columns/postgis.h"
#include "spellings/bound.h"
#include "spellings/formula/formula.h"

#define USUAL_SEGMENTS 8

/* A larger coordinate would widen every row's tolerance, so its row goes to PostGIS. */
#define LONGEST_POSITION 1e10

/* Rough times of one test, with the making of its area. */
#define BUFFER_SECONDS 20e-6
#define EXPAND_SECONDS 1e-6

/* The greatest ratio of a box's sides. */
#define LONGEST_SIDE 1e3

#define EITHER (-1)

/* A MultiPoint of one member with Z and M, and its box. */
#define WIDEST_POINT_BYTES 88

static const struct
{
	const char *function;
	int area;        /* which argument must be the area */
	bool uses_boxes; /* it compares bounding boxes of float32 */
} tests[] = {
	{"st_intersects", EITHER, false},
	{"st_contains", 0, false},
	{"st_containsproperly", 0, false},
	{"st_covers", 0, false},
	{"st_within", 1, false},
	{"st_coveredby", 1, false},
	{"geometry_overlaps", EITHER, true},
	{"geometry_contains", 0, true},
	{"geometry_within", 1, true},
};

/* Whether ANALYZE has found a column's values too wide to be points. */
static bool
is_wide_column(PlannerInfo *root, const Var *column)
{
	const RangeTblEntry *entry;

	if (root == NULL || !IsA(column, Var) || column->varlevelsup > 0 || column->varno < 1 ||
		column->varno > list_length(root->parse->rtable))
		return false;
	entry = rt_fetch(column->varno, root->parse->rtable);
	return entry->rtekind == RTE_RELATION &&
		   get_attavgwidth(entry->relid, column->varattno) > WIDEST_POINT_BYTES;
}

/* Whether an expression is a geometry that may well be a point. A shape meets the area itself. */
static bool
may_be_point(PlannerInfo *root, Expr *expression)
{
	const GjColumnType *type = gj_column_type(exprType((Node *) expression));

	return type != NULL && type->name != NULL && strcmp(type->name, "geometry") == 0 &&
		   !gj_typmod_is_shape(exprTypmod((Node *) expression)) &&
		   !is_wide_column(root, (const Var *) expression);
}

/* The segments in a quarter of ST_Buffer's circle, or 0 if it has any other option. */
static long
segments_of(List *arguments)
{
	static const char option[] = "quad_segs=";
	const Const *options = llast(arguments);
	const char *words;
	char *end;
	long segments;

	if (list_length(arguments) != 3 || !IsA(options, Const) || options->consttype != TEXTOID ||
		options->constisnull)
		return 0;
	words = TextDatumGetCString(options->constvalue);
	if (*words == '\0')
		return USUAL_SEGMENTS;
	if (strncmp(words, option, strlen(option)) != 0)
		return 0;
	segments = strtol(words + strlen(option), &end, 10);
	return *end == '\0' && segments >= 2 && segments <= 1000 ? segments : 0;
}

/* Stretches Y to the width of X, if ST_Expand has a different constant for each. */
static bool
scale_to_square(List *arguments, GjFormula *formula)
{
	double width = gj_constant_number(lsecond(arguments));

	if (list_length(arguments) == 2 || equal(lsecond(arguments), lthird(arguments)))
		return true;
	formula->scale_count = 2;
	formula->scales[0] = 1;
	formula->scales[1] = width / gj_constant_number(lthird(arguments));
	formula->merges = true;
	return width > 0 && formula->scales[1] > 1 / LONGEST_SIDE && formula->scales[1] < LONGEST_SIDE;
}

/*
 * A buffer is a regular polygon with 4n corners on its circle, four of them on the axes. So its box
 * is that of the circle, and its edge lies between cos(pi / 4n) and 1 times the radius. GEOS may
 * round its corners to 12 digits, and those of ST_Expand are rounded once. A bounding box is
 * rounded outward, each of two by under 2^-23 of its coordinate, or by the least float32.
 */
static bool
match_area(GjCall area, bool uses_boxes, GjMatchPlan *match)
{
	bool is_buffer = gj_function_is(area.function, "postgis", "st_buffer");
	bool is_round = is_buffer && !uses_boxes;
	GjFormula *formula = gj_begin_formula(is_round ? GJ_METRIC_L2 : GJ_METRIC_LINF, match);
	int count = list_length(area.arguments);

	if (is_buffer ? segments_of(area.arguments) == 0
				  : !gj_function_is(area.function, "postgis", "st_expand") ||
						!scale_to_square(area.arguments, formula))
		return false;

	/* A NULL for ST_Expand's Z or M would make the area NULL. */
	for (int i = 3; i < count; i++)
		if (isnan(gj_constant_number(list_nth(area.arguments, i))))
			return false;
	if (is_round)
	{
		double nearest = cos(GJ_PI / 4 / (double) segments_of(area.arguments));

		match->options.distance_expr.factor = 2 / (1 + nearest);
		formula->error.relative = (1 - nearest) / (2 * nearest);
	}
	formula->curve = is_buffer ? GJ_CURVE_RADIUS : GJ_CURVE_HALF_WIDTH;
	formula->slack = uses_boxes ? 0x1p-22 * 1.01 : is_buffer ? 1e-10 : 0x1p-50;
	formula->error.absolute = 1e-30;
	formula->longest = LONGEST_POSITION;
	formula->seconds = is_buffer ? BUFFER_SECONDS : EXPAND_SECONDS;
	return true;
}

static bool
match_pair(const GjJoinSides *sides, GjCall area, Expr *point, bool uses_boxes, GjMatchPlan *match)
{
	if (list_length(area.arguments) < 2 || !may_be_point(sides->root, linitial(area.arguments)) ||
		!may_be_point(sides->root, point) || !match_area(area, uses_boxes, match))
		return false;
	match->options.distance_expr.type = exprType((Node *) point);
	match->options.distance_expr.dims = 2;
	return gj_split_operands(sides, list_make2(linitial(area.arguments), point),
							 match->positions) &&
		   gj_recognize_bound(sides, lsecond(area.arguments), match);
}

bool
gj_recognize_area(const GjJoinSides *sides, GjCall call, GjMatchPlan *match)
{
	if (call.function < FirstNormalObjectId || list_length(call.arguments) != 2)
		return false;
	for (int area = 0; area < 2; area++)
	{
		GjCall maker = gj_call_of(list_nth(call.arguments, area));

		for (size_t i = 0; i < lengthof(tests) && maker.function >= FirstNormalObjectId; i++)
			if (tests[i].area != !area &&
				gj_function_is(call.function, "postgis", tests[i].function) &&
				match_pair(sides, maker, list_nth(call.arguments, !area), tests[i].uses_boxes,
						   match))
				return true;
	}
	return false;
}
