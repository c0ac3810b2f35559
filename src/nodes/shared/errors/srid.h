/*
 * srid.h
 *		What a PostGIS expression's type says of its SRID, and measuring in spite of two SRIDs.
 */
#ifndef GPUJOIN_NODES_SHARED_ERRORS_SRID_H
#define GPUJOIN_NODES_SHARED_ERRORS_SRID_H

#include "spellings/match_plan.h"

/* A type modifier has the SRID from bit 8, the kind of geometry from bit 2, and Z in bit 1. */
#define GJ_TYPMOD_SRID(typmod) ((typmod) >> 8 & 0xfffff)
#define GJ_TYPMOD_IS_POINT(typmod) (((typmod) >> 2 & 0x3f) == 1)
#define GJ_TYPMOD_HAS_Z(typmod) (((typmod) &2) != 0)

/* Whether it is a geometry or a geography. */
extern bool gj_has_srid(Node *expression);

/* Each is true only if it holds for every row. */
extern bool gj_have_same_srid(Node *one, Node *other);
extern bool gj_is_typed_point(Node *expression);
extern bool gj_is_point_in_degrees(Node *expression);

/*
 * A spatial index compares coordinates whatever their SRID, so PostGIS never gets to refuse a far
 * row that has another. This is a copy of an expression of a match's distance that does the same:
 * it has the same value where the SRIDs agree, and raises no error where they do not. It is the
 * expression itself if they cannot differ.
 */
extern Expr *gj_ignore_srid(Expr *expression, const GjMatchPlan *match);

#endif
