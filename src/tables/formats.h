/*
 * formats.h
 *		The dimensions and SRIDs that every row of a join must share.
 */
#ifndef GPUJOIN_TABLES_FORMATS_H
#define GPUJOIN_TABLES_FORMATS_H

#include "columns/position.h"
#include "tables/source.h"

/* What the two tables of a join must agree on. Their columns may divide it up differently. */
typedef struct GjOutline
{
	int64 dims; /* in all; 0 while none is known */
	int32 srid; /* of the first column that has one, or GJ_NO_SRID */
	char table[NAMEDATALEN];
	char row[2 * GJ_LABEL_BYTES]; /* an example: where id = 7 */
} GjOutline;

/* What the rows of one table must agree on. It holds no pointers. */
typedef struct GjRowFormat
{
	GjOutline outline;
	int64 rows; /* that have this format */
	int32 column_count;
	GjValueFormat columns[FLEXIBLE_ARRAY_MEMBER];
} GjRowFormat;

static inline size_t
gj_format_bytes(int column_count)
{
	return MAXALIGN(offsetof(GjRowFormat, columns) + column_count * sizeof(GjValueFormat));
}

static inline bool
gj_format_fits(const GjRowFormat *format, const GjPosition *position)
{
	for (int i = 0; i < position->count; i++)
		if (format->columns[i].dims != position->values[i].format.dims ||
			format->columns[i].srid != position->values[i].format.srid)
			return false;
	return true;
}

/* The format of an open position, with no rows counted. */
extern GjRowFormat *gj_format_of(const GjPosition *position, const char *table, const char *row);

/* The list's entry for a format. A new one is a copy, with no rows counted. */
extern GjRowFormat *gj_format_enter(List **formats, const GjRowFormat *format);

extern bool gj_outlines_agree(const GjOutline *a, const GjOutline *b);

/* Raises an error if the metric cannot measure the outline, or if the other table's differs. */
extern void gj_check_outline(const GjOutline *outline, const GjOutline *other, GjMetric metric);

/* Raises the error for a row whose format differs from first, the format of its table. */
extern void gj_report_mixed_formats(const GjRowFormat *format, const GjRowFormat *first,
									Oid relation, const GjColumn *columns);

/*
 * Picks the format that most rows of both tables have, whatever order they were read in. A table
 * that has no such row gets NULL.
 */
extern void gj_elect_formats(List *const formats[GJ_SIDE_COUNT],
							 GjRowFormat *winners[GJ_SIDE_COUNT]);

/* Raises the error for a table with these formats, none of which goes with the other's winner. */
extern void gj_report_lost_table(List *formats, const GjOutline *winner);

#endif
