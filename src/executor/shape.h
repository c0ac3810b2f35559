/*
 * shape.h
 *		The dimensions and SRIDs that every row of a join must share.
 */
#ifndef GPUJOIN_SHAPE_H
#define GPUJOIN_SHAPE_H

#include "columns/position.h"
#include "executor/source.h"

/* What the two tables of a join must agree on. Their columns may divide it up differently. */
typedef struct GjOutline
{
	int64 dims; /* in all; 0 while none is known */
	int32 srid; /* of the first column that has one, or GJ_NO_SRID */
	char table[NAMEDATALEN];
	char row[2 * GJ_LABEL_BYTES]; /* an example: where id = 7 */
} GjOutline;

/* What the rows of one table must agree on. It holds no pointers. */
typedef struct GjRowShape
{
	GjOutline outline;
	int64 rows; /* that have this shape */
	int32 column_count;
	GjValueShape columns[FLEXIBLE_ARRAY_MEMBER];
} GjRowShape;

static inline size_t
gj_shape_bytes(int column_count)
{
	return MAXALIGN(offsetof(GjRowShape, columns) + column_count * sizeof(GjValueShape));
}

static inline bool
gj_shape_fits(const GjRowShape *shape, const GjPosition *position)
{
	for (int i = 0; i < position->count; i++)
		if (shape->columns[i].dims != position->values[i].shape.dims ||
			shape->columns[i].srid != position->values[i].shape.srid)
			return false;
	return true;
}

/* The shape of an open position, with no rows counted. */
extern GjRowShape *gj_shape_of(const GjPosition *position, const char *table, const char *row);

extern bool gj_shapes_equal(const GjRowShape *a, const GjRowShape *b);

/* The list's entry for a shape. A new one is a copy, with no rows counted. */
extern GjRowShape *gj_shape_enter(List **shapes, const GjRowShape *shape);

extern bool gj_outlines_agree(const GjOutline *a, const GjOutline *b);

/* Raises an error if the metric cannot measure the outline, or if the other table's differs. */
extern void gj_check_outline(const GjOutline *outline, const GjOutline *other, GjMetric metric);

extern void gj_report_mixed_shapes(const GjRowShape *shape, const GjRowShape *first, Oid relation,
								   const GjColumn *columns);

/*
 * Picks the shape that most rows of both tables have, whatever order they were read in. A table
 * that has no such row gets NULL.
 */
extern void gj_elect_shapes(List *const shapes[GJ_SIDE_COUNT], GjRowShape *winners[GJ_SIDE_COUNT]);

/* Raises the error for a table with these shapes, none of which goes with the other's winner. */
extern void gj_report_lost_table(List *shapes, const GjOutline *winner);

#endif
