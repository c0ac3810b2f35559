/*
 * srid.h
 *		What a PostGIS expression's type says of its SRID, and distances between two SRIDs.
 */
#ifndef GPUJOIN_NODES_SHARED_ERRORS_SRID_H
#define GPUJOIN_NODES_SHARED_ERRORS_SRID_H

#include "spellings/match_plan.h"

/* Whether an expression is a geometry or a geography. */
extern bool gj_has_srid(Node *expression);

/* Each of these four tests is true only if the expressions make it certain for every row. */
extern bool gj_have_same_srid(Node *one, Node *other);
extern bool gj_is_typed_point(Node *expression);
extern bool gj_is_typed_shape(Node *expression); /* a line, a polygon or many of them */
extern bool gj_is_point_in_degrees(Node *expression);

/*
 * Copies an expression of match's distance, so that it ignores a difference of SRIDs instead of
 * raising an error. A spatial index does the same, and so hides far rows of another SRID from
 * PostGIS. Returns the expression itself if the SRIDs cannot differ.
 */
extern Expr *gj_ignore_srid(Expr *expression, const GjMatchPlan *match);

#endif
