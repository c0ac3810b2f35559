/*
 * shape_rules.c
 *		The reasons for which a join function refuses a shape.
 */
#include "postgres.h"

#include "columns/shape.h"
#include "common/shapes.h"
#include "tables/shape_rules.h"

#define OR_SKIP " To leave such rows out, pass on_invalid => 'skip'."

static const GjShapeRefusal defects[] = {
	[GJ_SHAPE_TOO_LARGE] = {"A coordinate of a line or a polygon must be within 1e30 of zero.",
							"Clip the shape in a view." OR_SKIP},
	[GJ_SHAPE_CURVED] = {"It has a curve, a triangle or a surface in it.",
						 "Convert it with ST_CurveToLine or ST_ForceSFS in a view, or write the "
						 "join in plain SQL with ST_DWithin or <->." OR_SKIP},
	[GJ_SHAPE_BROKEN] = {"A line has only one corner, or a ring is open or has fewer than four.",
						 "Repair it with ST_MakeValid." OR_SKIP},
};

static GjShapeRefusal
refusal_of_call(const GjPosition *position, int column, bool metric_given)
{
	if (gj_metric_on_globe(position->types[column]->default_metric) ||
		gj_metric_on_globe(position->metric))
		return (GjShapeRefusal){"The functions measure lines and polygons only on the plane.",
								"Write the join in plain SQL with ST_DWithin or <-> on geography, "
								"or project the shapes with ST_Transform in a view." OR_SKIP};
	if (position->count > 1)
		return (GjShapeRefusal){"A line or a polygon cannot be one of several columns.",
								"Name it alone, and the other columns in group_by." OR_SKIP};
	if (!gj_metric_takes_shapes(position->metric))
		return (GjShapeRefusal){"Lines and polygons take only metric planar or l2.",
								"Pass metric => 'planar'." OR_SKIP};
	if (position->values[column].shape.has_z && metric_given &&
		!gj_metric_is(position->metric, GJ_TWO_DIMS))
		return (GjShapeRefusal){"Lines and polygons cannot be measured in three dimensions.",
								"Pass metric => 'planar' to ignore Z, as ST_DWithin does."};
	return (GjShapeRefusal){0};
}

GjFlaw
gj_admit_shape(const GjPosition *position, int column, bool metric_given, GjShapeRefusal *refusal)
{
	GjShapeDefect defect = gj_shape_check(&position->values[column], &(double){0});

	if (defect == GJ_SHAPE_EMPTY)
		return GJ_FLAW_EMPTY;
	if (defect == GJ_SHAPE_GAPPED)
		defect = GJ_SHAPE_SOUND;
	*refusal = refusal_of_call(position, column, metric_given);
	if (refusal->detail != NULL)
		return GJ_FLAW_SHAPE;
	*refusal = defects[defect];
	return defect == GJ_SHAPE_SOUND        ? GJ_FLAW_NONE
		   : defect == GJ_SHAPE_NOT_FINITE ? GJ_FLAW_NOT_FINITE
										   : GJ_FLAW_SHAPE;
}
