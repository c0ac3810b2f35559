/*
 * shape_rules.h
 *		Which lines and polygons the join functions take, and what they say of the others.
 */
#ifndef GPUJOIN_TABLES_SHAPE_RULES_H
#define GPUJOIN_TABLES_SHAPE_RULES_H

#include "columns/position.h"

/* Why a shape cannot be joined, as the detail and the hint of an error. */
typedef struct GjShapeRefusal
{
	const char *detail;
	const char *hint;
} GjShapeRefusal;

/*
 * Checks the shape that a position has open in one of its columns.
 * Returns no flaw, one by which it matches nothing, or GJ_FLAW_SHAPE with *refusal set.
 */
extern GjFlaw gj_admit_shape(const GjPosition *position, int column, bool metric_given,
							 GjShapeRefusal *refusal);

#endif
