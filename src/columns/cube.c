/*
 * cube.c
 *		Coordinates in the cube extension's type.
 *
 * A cube is 32 bits that hold its dimensions and a flag for points, then one corner as float8s,
 * then the opposite corner unless the flag is set.
 */
#include "postgres.h"

#include "fmgr.h"

#include "columns/column_type.h"
#include "support/compat.h"

#define ONE_CORNER 0x80000000u

GjFlaw
gj_open_cube(const GjColumnType *type, Datum datum, GjValue *value)
{
	const struct varlena *cube = PG_DETOAST_DATUM_PACKED(datum);
	uint32 header;
	int32 dims;

	memcpy(&header, VARDATA_ANY(cube), sizeof(header));
	dims = (int32) (header & ~ONE_CORNER);
	value->format = (GjValueFormat){dims, GJ_NO_SRID};
	value->data = VARDATA_ANY(cube) + sizeof(header);

	/* Old versions stored a point as two equal corners, and so does any version with a NaN. */
	if ((header & ONE_CORNER) == 0 &&
		memcmp(value->data, value->data + dims * sizeof(double), dims * sizeof(double)) != 0)
		return GJ_FLAW_NOT_A_POINT;
	return dims == 0 ? GJ_FLAW_EMPTY : GJ_FLAW_NONE;
}
