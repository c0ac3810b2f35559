/*
 * point_pattern.h
 *		Reading a PostGIS point that is stored just as an earlier, usable one was.
 *
 * A table keeps a point of two dimensions as 13 bytes that give its length, SRID and kind, and then
 * its coordinates. Where those bytes repeat, only the coordinates have to be looked at.
 */
#ifndef GPUJOIN_COLUMNS_POINT_PATTERN_H
#define GPUJOIN_COLUMNS_POINT_PATTERN_H

#include <math.h>

#include "columns/column_type.h"

#define GJ_POINT_HEAD_BYTES 13

typedef struct GjPointPattern
{
	GjValueFormat format; /* with no dimensions until there is a pattern */
	double limits[2];     /* a point with a larger coordinate is left to the general code */
	char head[GJ_POINT_HEAD_BYTES];
} GjPointPattern;

/* Copies the coordinates of a varlena that has the pattern. Otherwise returns false. */
static inline bool
gj_point_pattern_read(const GjPointPattern *pattern, Datum value, double *target)
{
	const char *stored = DatumGetPointer(value);
	double point[2];

	/* The first byte is the length, so the others may be read only if that is the same. */
	if (stored[0] != pattern->head[0] || memcmp(stored, pattern->head, GJ_POINT_HEAD_BYTES) != 0)
		return false;
	memcpy(point, stored + GJ_POINT_HEAD_BYTES, sizeof(point));
	memcpy(target, stored + GJ_POINT_HEAD_BYTES, sizeof(point));
	return fabs(point[0]) <= pattern->limits[0] && fabs(point[1]) <= pattern->limits[1];
}

#endif
