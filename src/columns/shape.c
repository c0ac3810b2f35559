/*
 * shape.c
 *		Going through the stored form of a geometry.
 *
 * Each geometry begins with 32 bits of type and 32 of count. A point or a line then has that many
 * corners. A polygon has the sizes of that many rings, padded to eight bytes, and then their
 * corners. A collection has that many geometries.
 */
#include "postgres.h"

#include <math.h>

#include "columns/shape.h"

enum
{
	POINT_TYPE = 1,
	LINE_TYPE,
	POLYGON_TYPE,
	LAST_COLLECTION_TYPE = 7
};

GjPartCursor
gj_shape_parts(const GjValue *value)
{
	return (GjPartCursor){value->data, value->shape.end, value->shape.ordinates * sizeof(double),
						  1};
}

/* Steps over some bytes and returns them, or ends the parts and returns NULL. */
static inline const char *
take_bytes(GjPartCursor *cursor, uint64 bytes)
{
	if (bytes > (uint64) (cursor->end - cursor->next))
	{
		cursor->defect = GJ_SHAPE_BROKEN;
		return NULL;
	}
	cursor->next += bytes;
	return cursor->next - bytes;
}

static inline bool
take_corners(GjPartCursor *cursor, GjPartKind kind, uint32 count, GjStoredPart *part)
{
	*part = (GjStoredPart){kind, count, take_bytes(cursor, count * cursor->stride), cursor->stride};
	return part->corners != NULL;
}

static inline bool
take_ring(GjPartCursor *cursor, GjPartKind kind, GjStoredPart *part)
{
	uint32 count;

	memcpy(&count, cursor->ring_sizes, sizeof(count));
	cursor->ring_sizes += sizeof(count);
	cursor->rings--;
	return take_corners(cursor, kind, count, part);
}

bool
gj_next_part(GjPartCursor *cursor, GjStoredPart *part)
{
	if (cursor->rings > 0)
		return take_ring(cursor, GJ_PART_HOLE, part);
	while (cursor->members > 0)
	{
		const char *heading = take_bytes(cursor, 2 * sizeof(uint32));
		uint32 type;
		uint32 count;

		if (heading == NULL)
			return false;
		memcpy(&type, heading, sizeof(type));
		memcpy(&count, heading + sizeof(type), sizeof(count));
		cursor->members--;
		if (type < POINT_TYPE || type > LAST_COLLECTION_TYPE)
		{
			cursor->defect = GJ_SHAPE_CURVED;
			return false;
		}
		cursor->has_empty_member |= count == 0;
		if (type > POLYGON_TYPE || count == 0)
			cursor->members += count;
		else if (type != POLYGON_TYPE)
			return take_corners(cursor, type == LINE_TYPE ? GJ_PART_LINE : GJ_PART_POINT, count,
								part);
		else
		{
			cursor->rings = count;
			cursor->ring_sizes = take_bytes(cursor, TYPEALIGN(8, count * sizeof(uint32)));
			return cursor->ring_sizes != NULL && take_ring(cursor, GJ_PART_SHELL, part);
		}
	}
	return false;
}

static bool
is_whole(const GjStoredPart *part)
{
	double first[2];
	double last[2];

	if (part->kind < GJ_PART_SHELL)
		return (part->count == 1) == (part->kind == GJ_PART_POINT);
	if (part->count < 4)
		return false;
	memcpy(first, part->corners, sizeof(first));
	memcpy(last, part->corners + (part->count - 1) * part->stride, sizeof(last));
	return first[0] == last[0] && first[1] == last[1];
}

GjShapeDefect
gj_shape_check(const GjValue *value, double *size)
{
	GjPartCursor cursor = gj_shape_parts(value);
	GjStoredPart part;
	double largest = 1;
	double zero = 0; /* or NaN, after a coordinate that is not finite */
	bool are_whole = true;
	bool is_empty = true;

	while (gj_next_part(&cursor, &part))
	{
		for (size_t i = 0; i < part.count; i++)
		{
			double corner[2];

			memcpy(corner, part.corners + i * part.stride, sizeof(corner));
			largest = Max(largest, Max(fabs(corner[0]), fabs(corner[1])));
			zero += corner[0] * 0 + corner[1] * 0;
		}
		are_whole &= is_whole(&part);
		is_empty = false;
	}
	*size = largest;
	return cursor.defect != GJ_SHAPE_SOUND ? cursor.defect
		   : is_empty                      ? GJ_SHAPE_EMPTY
		   : isnan(zero)                   ? GJ_SHAPE_NOT_FINITE
		   : !are_whole                    ? GJ_SHAPE_BROKEN
		   : largest > GJ_LARGEST_CORNER   ? GJ_SHAPE_TOO_LARGE
		   : cursor.has_empty_member       ? GJ_SHAPE_GAPPED
										   : GJ_SHAPE_SOUND;
}

/* The box is stored as the least and the greatest X, and then the same of Y. */
bool
gj_shape_box(const GjValue *value, double corners[2][2], double *size)
{
	float box[2][2];

	if (value->shape.box == NULL)
		return false;
	memcpy(box, value->shape.box, sizeof(box));
	*size = 1;
	for (int axis = 0; axis < 2; axis++)
	{
		/* PostGIS finds the centre of an arc anew for each purpose, with little precision. */
		double margin = ((double) box[axis][1] - box[axis][0]) * 1e-3;

		corners[0][axis] = box[axis][0] - margin;
		corners[1][axis] = box[axis][1] + margin;
		if (!(margin >= 0) || !isfinite(margin))
			return false;
		*size = Max(*size, Max(-corners[0][axis], corners[1][axis]));
	}
	return true;
}
