/*
 * shape.h
 *		The points, lines and rings of a geometry or geography that is not a single point.
 */
#ifndef GPUJOIN_COLUMNS_SHAPE_H
#define GPUJOIN_COLUMNS_SHAPE_H

#include "columns/column_type.h"
#include "common/shapes.h"

/* Whether a value that was opened with this flaw is a shape, and so has a format and its parts. */
static inline bool
gj_is_shape(const GjColumnType *type, GjFlaw flaw)
{
	return flaw == GJ_FLAW_NOT_A_POINT && type->open == gj_open_postgis;
}

typedef enum GjShapeDefect
{
	GJ_SHAPE_SOUND,
	GJ_SHAPE_GAPPED, /* some member is empty, at which older PostGIS stops measuring; else sound */
	GJ_SHAPE_EMPTY,  /* all its members are */
	GJ_SHAPE_NOT_FINITE,
	GJ_SHAPE_TOO_LARGE,
	GJ_SHAPE_CURVED, /* it has a curve, a triangle or a surface in it */
	GJ_SHAPE_BROKEN  /* a line has one corner, or a ring has under four or is open */
} GjShapeDefect;

/* Looks through a shape. If it is sound, sets the size of gj_shape_slack(). */
extern GjShapeDefect gj_shape_check(const GjValue *value, double *size);

/* Finds the corners of a shape's stored bounding box, and their size. False if it has none. */
extern bool gj_shape_box(const GjValue *value, double corners[2][2], double *size);

typedef struct GjStoredPart
{
	GjPartKind kind;
	uint32 count;
	const char *corners; /* each begins with its X and Y, and may be unaligned */
	size_t stride;
} GjStoredPart;

/* A place among a shape's parts. */
typedef struct GjPartCursor
{
	const char *next;
	const char *end;
	size_t stride;
	uint64 members;         /* geometries that are yet to begin */
	const char *ring_sizes; /* of the polygon's rings that are left */
	uint32 rings;
	bool has_empty_member;
	GjShapeDefect defect; /* that has ended the parts early */
} GjPartCursor;

extern GjPartCursor gj_shape_parts(const GjValue *value);

/* Finds the next part that is not empty, or returns false. */
extern bool gj_next_part(GjPartCursor *cursor, GjStoredPart *part);

#endif
