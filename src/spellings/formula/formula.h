/*
 * formula.h
 *		Distances that a query spells out, and functions whose error bound the planner derives.
 *
 * Each function that returns a bool fills in match's distance_expr and positions. If it returns
 * false, it may have spoiled them.
 */
#ifndef GPUJOIN_SPELLINGS_FORMULA_FORMULA_H
#define GPUJOIN_SPELLINGS_FORMULA_FORMULA_H

#include "spellings/formula/normal_form.h"

/* Brings an expression to its normal form, and tries the next three on that. */
extern bool gj_recognize_formula(const GjJoinSides *sides, Expr *expression, GjMatchPlan *match);

/* CASE WHEN the two positions are the same THEN 0 ELSE a formula END. In shortcut.c. */
extern bool gj_recognize_shortcut(const GjJoinSides *sides, const CaseExpr *choice,
								  GjMatchPlan *match);

/* Pythagoras, and the sum or the greatest of the differences' sizes. In plane.c. */
extern bool gj_match_plane(const GjNormalForm *form, GjMatchPlan *match);

/* The haversine and the law of cosines. In sphere.c. */
extern bool gj_match_sphere(const GjNormalForm *form, GjMatchPlan *match);

/* A function of earthdistance, PostGIS or Q3C. In functions.c. */
extern bool gj_match_function(const GjJoinSides *sides, const GjNormalForm *form,
							  GjMatchPlan *match);

/* A test of a point against the buffer or the box of a point. Sets the bound too. In areas.c. */
extern bool gj_recognize_area(const GjJoinSides *sides, GjCall call, GjMatchPlan *match);

/* Thresholds on one axis each, which together make a box. Sets the bound too. In box.c. */
extern bool gj_recognize_box(const GjJoinSides *sides, List *clauses, GjMatchPlan *match);

/*
 * Bands on two or more numbers, such as b.x BETWEEN a.x - 1 AND a.x + 1, which together make a box.
 * Returns their conditions, or NIL. Sets the bound too. In box.c.
 */
extern List *gj_recognize_ranges(const GjJoinSides *sides, List *clauses, GjCanFail can_fail,
								 GjMatchPlan *match);

/* Whether a match is a formula on one axis. */
extern bool gj_has_one_axis(const GjMatchPlan *match);

/* Starts a formula whose value is a distance under a metric, with no error and no scales. */
extern GjFormula *gj_begin_formula(GjMetric metric, GjMatchPlan *match);

/*
 * Sets the positions to each side's numbers, which the reader multiplies by the scales,
 * and adds what that rounds to the formula's slack.
 */
extern bool gj_set_axes(List *const axes[GJ_SIDE_COUNT], const double *scales, GjMatchPlan *match);

/* The error in metres of a distance from h, the haversine, whose root is off by at most this. */
extern GjTolerance gj_haversine_error(double root_error);

#endif
