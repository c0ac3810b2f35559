/*
 * shape.c
 *		Comparing the shapes of rows, and choosing among them.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "executor/shape.h"

static const char skip_hint[] =
	"Fix the rows, filter them in a view, or pass on_invalid => 'skip' to keep the most common kind.";

GjRowShape *
gj_shape_of(const GjPosition *position, const char *table, const char *row)
{
	GjRowShape *shape = palloc0(gj_shape_bytes(position->count));

	shape->outline.srid = GJ_NO_SRID;
	strlcpy(shape->outline.table, table, sizeof(shape->outline.table));
	strlcpy(shape->outline.row, row, sizeof(shape->outline.row));
	shape->column_count = position->count;
	for (int i = 0; i < position->count; i++)
	{
		shape->columns[i] = position->values[i].shape;
		shape->outline.dims += shape->columns[i].dims;
		if (shape->outline.srid == GJ_NO_SRID)
			shape->outline.srid = shape->columns[i].srid;
	}
	return shape;
}

/* An order on shapes that depends on nothing but themselves. */
static int
compare_shapes(const GjRowShape *a, const GjRowShape *b)
{
	if (a->outline.dims != b->outline.dims)
		return a->outline.dims < b->outline.dims ? -1 : 1;
	if (a->outline.srid != b->outline.srid)
		return a->outline.srid < b->outline.srid ? -1 : 1;
	if (a->column_count != b->column_count)
		return a->column_count - b->column_count;
	return memcmp(a->columns, b->columns, a->column_count * sizeof(GjValueShape));
}

bool
gj_shapes_equal(const GjRowShape *a, const GjRowShape *b)
{
	return compare_shapes(a, b) == 0;
}

GjRowShape *
gj_shape_enter(List **shapes, const GjRowShape *shape)
{
	size_t bytes = gj_shape_bytes(shape->column_count);
	GjRowShape *entry;
	ListCell *cell;

	foreach (cell, *shapes)
		if (gj_shapes_equal(lfirst(cell), shape))
			return lfirst(cell);
	entry = memcpy(palloc(bytes), shape, bytes);
	entry->rows = 0;
	*shapes = lappend(*shapes, entry);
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
	if (!gj_outlines_agree(outline, other))
		report_different_tables(outline, other, skip_hint);
}

void
gj_report_mixed_shapes(const GjRowShape *shape, const GjRowShape *first, Oid relation,
					   const GjColumn *columns)
{
	for (int i = 0; i < shape->column_count; i++)
	{
		GjValueShape here = shape->columns[i];
		GjValueShape there = first->columns[i];
		bool dims_differ = here.dims != there.dims;

		if (dims_differ || here.srid != there.srid)
			ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("%s has mixed %s", gj_describe_column(relation, &columns[i]),
						   dims_differ ? "dimensions" : "SRIDs"),
					errdetail("It has %d %s, and %d %s.", dims_differ ? there.dims : there.srid,
							  first->outline.row, dims_differ ? here.dims : here.srid,
							  shape->outline.row),
					errhint("%s", skip_hint));
	}
}

static bool
beats(int64 rows, const GjRowShape *shape, int64 best_rows, const GjRowShape *best)
{
	return best == NULL || rows > best_rows ||
		   (rows == best_rows && compare_shapes(shape, best) < 0);
}

/* The most common of a table's shapes that could be joined to an outline. */
static GjRowShape *
best_partner(List *shapes, const GjOutline *outline)
{
	GjRowShape *best = NULL;
	ListCell *cell;

	foreach (cell, shapes)
	{
		GjRowShape *shape = lfirst(cell);

		if (gj_outlines_agree(&shape->outline, outline) &&
			beats(shape->rows, shape, best != NULL ? best->rows : 0, best))
			best = shape;
	}
	return best;
}

void
gj_elect_shapes(List *const shapes[GJ_SIDE_COUNT], GjRowShape *winners[GJ_SIDE_COUNT])
{
	GjRowShape *best = NULL;
	int64 best_rows = 0;
	ListCell *cell;

	winners[GJ_SIDE_BUILD] = winners[GJ_SIDE_PROBE] = NULL;
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		foreach (cell, shapes[side])
		{
			GjRowShape *shape = lfirst(cell);
			GjRowShape *partner = best_partner(shapes[!side], &shape->outline);
			int64 rows = shape->rows + (partner != NULL ? partner->rows : 0);

			CHECK_FOR_INTERRUPTS();
			if (beats(rows, shape, best_rows, best))
			{
				best = winners[side] = shape;
				best_rows = rows;
				winners[!side] = partner;
			}
		}
}

void
gj_report_lost_table(List *shapes, const GjOutline *winner)
{
	report_different_tables(
		&best_partner(shapes, &(GjOutline){0})->outline, winner,
		"Every row of the first would be skipped. Convert one of the tables in a "
		"view.");
}
