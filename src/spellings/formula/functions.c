/*
 * functions.c
 *		Distance functions with a globe of their own, or with positions that are not one argument.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "spellings/formula/formula.h"

/* The sphere of earthdistance's operator on points, in miles. */
#define EARTH_MILES 3958.747716

#define WGS84_EQUATOR_RADIUS 6378137.0
#define WGS84_POLAR_RADIUS 6356752.314245

/* Bounds the error in the root of a haversine that takes a few dozen float64 operations. */
#define COMPILED_ROOT_ERROR 1e-13

/* Rough times of one call. */
#define HAVERSINE_SECONDS 100e-9
#define SPHERE_SECONDS 400e-9
#define SPHEROID_SECONDS 1.7e-6
#define SPACE_SECONDS 500e-9

static bool
take_arguments(const GjJoinSides *sides, GjCall call, int32 dims, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;

	if (list_length(call.arguments) < 2 ||
		!gj_split_operands(sides, call.arguments, match->positions))
		return false;
	distance_expr->type = exprType(linitial(call.arguments));
	distance_expr->dims = dims;
	return gj_column_type(distance_expr->type) != NULL &&
		   gj_column_type(distance_expr->type) == gj_column_type(exprType(lsecond(call.arguments)));
}

static void
begin_haversine(double radius, GjMatchPlan *match)
{
	GjFormula *formula = gj_begin_formula(GJ_METRIC_HAVERSINE, match);

	formula->error = gj_haversine_error(COMPILED_ROOT_ERROR);
	formula->seconds = HAVERSINE_SECONDS;
	match->options.distance_expr.factor = radius / GJ_EARTH_RADIUS;
}

/* q3c_dist and q3c_sindist take two right ascensions and declinations, and give degrees or h. */
static bool
match_q3c(const GjJoinSides *sides, List *arguments, bool gives_h, GjMatchPlan *match)
{
	static const double scales[] = {1, 1};
	List *axes[GJ_SIDE_COUNT];
	int side = list_length(arguments) == 4 ? gj_side_of(sides, linitial(arguments)) : -1;

	if (side < 0)
		return false;
	for (int i = 1; i < 4; i++)
		if (gj_side_of(sides, list_nth(arguments, i)) != (i < 2 ? side : !side))
			return false;
	axes[side] = list_make2(linitial(arguments), lsecond(arguments));
	axes[!side] = list_copy_tail(arguments, 2);
	begin_haversine(gives_h ? GJ_EARTH_RADIUS : 180 / GJ_PI, match);
	if (gives_h)
		match->options.distance_expr.formula.curve = GJ_CURVE_HAVERSINE;
	return gj_set_axes(axes, scales, match);
}

/*
 * PostGIS's distance on a spheroid with radii a and b. It stretches each path on the unit sphere by
 * a radius of curvature, and those lie between b^2 / a and a^2 / b. The hundredth covers the
 * geodesic's series. On the Earth PostGIS rounds to far under a millimetre.
 */
static bool
match_spheroid(const GjJoinSides *sides, GjCall call, double a, double b, GjMatchPlan *match)
{
	GjFormula *formula = gj_begin_formula(GJ_METRIC_HAVERSINE, match);
	double least = b * b / a;
	double most = a * a / b;

	if (!(b > 1e-3 && b <= a && a < 1e15))
		return false;
	match->options.distance_expr.factor = (least + most) / 2 / GJ_EARTH_RADIUS;
	formula->error = (GjTolerance){1.01 * (most - least) / (most + least) + 1e-8,
								   1e-3 + GJ_GLOBE_PRECISION * GJ_EARTH_RADIUS / b};
	formula->seconds = a == b ? SPHERE_SECONDS : SPHEROID_SECONDS;
	formula->needs_wgs84 = list_length(call.arguments) == 2;
	return take_arguments(sides, call, 2, match);
}

/* A value of PostGIS's type spheroid begins with its two radii. */
static bool
match_given_spheroid(const GjJoinSides *sides, GjCall call, GjMatchPlan *match)
{
	const Const *spheroid = llast(call.arguments);
	double radii[2] = {WGS84_EQUATOR_RADIUS, WGS84_POLAR_RADIUS};

	if (list_length(call.arguments) > 2)
	{
		if (!IsA(spheroid, Const) || spheroid->constisnull ||
			spheroid->constlen < (int) sizeof(radii))
			return false;
		memcpy(radii, DatumGetPointer(spheroid->constvalue), sizeof(radii));
	}
	return match_spheroid(sides, call, radii[0], radii[1], match);
}

static bool
match_call(const GjJoinSides *sides, GjCall call, GjMatchPlan *match)
{
	double last = gj_constant_number(llast(call.arguments));

	if (gj_function_is(call.function, "earthdistance", "geo_distance"))
	{
		begin_haversine(EARTH_MILES, match);
		return take_arguments(sides, call, 2, match);
	}
	if (gj_function_is(call.function, "q3c", "q3c_dist"))
		return match_q3c(sides, call.arguments, false, match);
	if (gj_function_is(call.function, "q3c", "q3c_sindist"))
		return match_q3c(sides, call.arguments, true, match);
	if (gj_function_is(call.function, "postgis", "st_distancespheroid"))
		return match_given_spheroid(sides, call, match);
	if (gj_function_is(call.function, "postgis", "st_distancesphere"))
		return list_length(call.arguments) == 3 && match_spheroid(sides, call, last, last, match);
	if (!gj_function_is(call.function, "postgis", "geometry_distance_centroid_nd"))
		return false;

	/* <<->> is Pythagoras on the coordinates that both points have. */
	gj_begin_formula(GJ_METRIC_L2, match)->reads_m = true;
	match->options.distance_expr.formula.seconds = SPACE_SECONDS;
	return take_arguments(sides, call, 0, match);
}

bool
gj_match_function(const GjJoinSides *sides, const GjNormalForm *form, GjMatchPlan *match)
{
	GjDistanceExpr *distance_expr = &match->options.distance_expr;
	GjSplitSum whole = gj_split_sum(form, form->sum);
	double coefficient;
	const GjFactor *sole = gj_sole_factor(whole.terms, &coefficient);
	double noise;

	if (sole == NULL || sole->kind != GJ_FACTOR_CALL || !match_call(sides, sole->call, match))
		return false;
	distance_expr->offset = whole.constant;
	distance_expr->factor *= coefficient;
	noise = whole.noise / fabs(distance_expr->factor);

	/* sphere.c derives what an error in h does to the angle. */
	distance_expr->formula.error.absolute += distance_expr->formula.curve == GJ_CURVE_HAVERSINE
												 ? 3 * sqrt(noise) * GJ_EARTH_RADIUS
												 : noise;
	return true;
}
