/*
 * formats.c
 *		Comparing the formats of rows, and choosing among them.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "tables/formats.h"

static const char skip_hint[] =
	"Fix the rows, filter them in a view, or pass on_invalid => 'skip' to keep the most common kind.";

static const char z_hint[] =
	"Pass metric => 'planar' to ignore Z, or give every point a Z and pass metric => 'l2'.";

static const char dims_hint[] =
	"Name columns that have the same dimensions, or convert or filter one table in a view.";

static const char srid_hint[] =
	"Give both tables one SRID, with ST_Transform or ST_SetSRID in a view.";

GjRowFormat *
gj_format_of(const GjPosition *position, const char *table, const char *row)
{
	GjRowFormat *format = palloc0(gj_format_bytes(position->count));

	format->outline.srid = GJ_NO_SRID;
	strlcpy(format->outline.table, table, sizeof(format->outline.table));
	strlcpy(format->outline.row, row, sizeof(format->outline.row));
	format->column_count = position->count;
	for (int i = 0; i < position->count; i++)
	{
		format->columns[i] = position->values[i].format;
		format->outline.dims += format->columns[i].dims;
		if (format->outline.srid == GJ_NO_SRID)
			format->outline.srid = format->columns[i].srid;
	}
	return format;
}

/* Orders formats by dimensions and SRIDs alone, so that the order of the rows breaks no tie. */
static int
compare_formats(const GjRowFormat *a, const GjRowFormat *b)
{
	if (a->outline.dims != b->outline.dims)
		return a->outline.dims < b->outline.dims ? -1 : 1;
	if (a->outline.srid != b->outline.srid)
		return a->outline.srid < b->outline.srid ? -1 : 1;
	if (a->column_count != b->column_count)
		return a->column_count - b->column_count;
	return memcmp(a->columns, b->columns, a->column_count * sizeof(GjValueFormat));
}

GjRowFormat *
gj_format_enter(List **formats, const GjRowFormat *format)
{
	size_t bytes = gj_format_bytes(format->column_count);
	GjRowFormat *entry;
	ListCell *cell;

	foreach (cell, *formats)
		if (compare_formats(lfirst(cell), format) == 0)
			return lfirst(cell);
	entry = memcpy(palloc(bytes), format, bytes);
	entry->rows = 0;
	*formats = lappend(*formats, entry);
	return entry;
}

bool
gj_outlines_agree(const GjOutline *a, const GjOutline *b)
{
	return a->dims == 0 || b->dims == 0 ||
		   (a->dims == b->dims &&
			(a->srid == b->srid || a->srid == GJ_NO_SRID || b->srid == GJ_NO_SRID));
}

static void
report_different_tables(const GjOutline *outline, const GjOutline *other, const char *hint)
{
	bool dims_differ = outline->dims != other->dims;

	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("tables \"%s\" and \"%s\" have different %s", outline->table, other->table,
				   dims_differ ? "dimensions" : "SRIDs"),
			errdetail("Table \"%s\" has %lld %s, and table \"%s\" has %lld %s.", outline->table,
					  (long long) (dims_differ ? outline->dims : outline->srid), outline->row,
					  other->table, (long long) (dims_differ ? other->dims : other->srid),
					  other->row),
			errhint("%s", hint));
}

void
gj_check_outline(const GjOutline *outline, const GjOutline *other, GjMetric metric)
{
	gj_check_dims(metric, outline->dims,
				  psprintf("Table \"%s\" has %lld %s.", outline->table, (long long) outline->dims,
						   outline->row));
	if (gj_outlines_agree(outline, other))
		return;
	if (outline->dims == other->dims)
		report_different_tables(outline, other, srid_hint);
	report_different_tables(
		outline, other,
		outline->srid != GJ_NO_SRID && outline->srid == other->srid ? z_hint : dims_hint);
}

void
gj_report_mixed_formats(const GjRowFormat *format, const GjRowFormat *first, Oid relation,
						const GjColumn *columns)
{
	Assert(format->column_count == first->column_count);
	for (int i = 0; i < format->column_count; i++)
	{
		GjValueFormat here = format->columns[i];
		GjValueFormat there = first->columns[i];
		bool dims_differ = here.dims != there.dims;

		if (dims_differ || here.srid != there.srid)
			ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("%s has mixed %s", gj_describe_column(relation, &columns[i]),
						   dims_differ ? "dimensions" : "SRIDs"),
					errdetail("It has %d %s, and %d %s.", dims_differ ? there.dims : there.srid,
							  first->outline.row, dims_differ ? here.dims : here.srid,
							  format->outline.row),
					errhint("%s", dims_differ && here.srid != GJ_NO_SRID ? z_hint : skip_hint));
	}
}

static bool
beats(int64 rows, const GjRowFormat *format, int64 best_rows, const GjRowFormat *best)
{
	return best == NULL || rows > best_rows ||
		   (rows == best_rows && compare_formats(format, best) < 0);
}

/* The most common of a table's formats that could be joined to an outline. */
static GjRowFormat *
best_counterpart(List *formats, const GjOutline *outline)
{
	GjRowFormat *best = NULL;
	ListCell *cell;

	foreach (cell, formats)
	{
		GjRowFormat *format = lfirst(cell);

		if (gj_outlines_agree(&format->outline, outline) &&
			beats(format->rows, format, best != NULL ? best->rows : 0, best))
			best = format;
	}
	return best;
}

void
gj_elect_formats(List *const formats[GJ_SIDE_COUNT], GjRowFormat *winners[GJ_SIDE_COUNT])
{
	GjRowFormat *best = NULL;
	int64 best_rows = 0;
	ListCell *cell;

	winners[GJ_SIDE_BUILD] = winners[GJ_SIDE_PROBE] = NULL;
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		foreach (cell, formats[side])
		{
			GjRowFormat *format = lfirst(cell);
			GjRowFormat *counterpart = best_counterpart(formats[!side], &format->outline);
			int64 rows = format->rows + (counterpart != NULL ? counterpart->rows : 0);

			CHECK_FOR_INTERRUPTS();
			if (beats(rows, format, best_rows, best))
			{
				best = winners[side] = format;
				best_rows = rows;
				winners[!side] = counterpart;
			}
		}
}

void
gj_report_lost_table(List *formats, const GjOutline *winner)
{
	Assert(formats != NIL);
	report_different_tables(
		&best_counterpart(formats, &(GjOutline){0})->outline, winner,
		"Every row of the first would be skipped. Convert one of the tables in a view.");
}
