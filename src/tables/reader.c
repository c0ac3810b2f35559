/*
 * reader.c
 *		Turning rows into records: the loop that every row of a join goes through.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "client/row_writer.h"
#include "columns/toast_cursor.h"
#include "common/float64.h"
#include "index/values.h"
#include "support/scan_prefetch.h"
#include "tables/keys.h"
#include "tables/reader.h"
#include "tables/shape_rules.h"
#include "tables/shape_writer.h"

struct GjReader
{
	bool plain;            /* add_plain_row() applies */
	bool may_round;        /* a coordinate's type has values that float64 cannot hold */
	const PlanState *plan; /* gives the rows; or NULL */
	Buffer page;           /* of its last row */
	GjRowLayout layout;
	GjRowWriter matchable;
	GjRowWriter unmatchable;
	GjShapeWriter shapes;
	GjShapeRefusal refusal; /* after GJ_FLAW_SHAPE */
	GjPosition position;
	GjToastCursor *toast;   /* if the position is one column of variable length */
	GjCachedValues *cached; /* then too */
	GjRowFormat *format;    /* the entry of formats that rows must have, once it is known */
	List *formats;
	NullableDatum *keys; /* the current row's, detoasted */
	GjReadReport report;
	GjReadOrder *order;
	GjJobHandle *job;
	MemoryContext context;
};

/*
 * Raises an error unless the columns still have the types in the order. The table is locked, but a
 * view or a policy may have called a function that altered it in this very session.
 */
static void
check_types(const GjReadOrder *order, List *delivered)
{
	bool same = list_length(delivered) == gj_column_count(&order->layout);

	for (int i = 0; same && i < list_length(delivered); i++)
		same = getBaseType(list_nth_oid(delivered, i)) == order->columns[i].type;
	if (!same)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("a column of table \"%s\" changed its type during the join",
					   order->ticket.labels[order->side].table));
}

GjReader *
gj_reader_begin(GjReadOrder *order, List *delivered, PlanState *plan)
{
	GjReader *reader = palloc0(sizeof(GjReader));
	const GjRowLayout *layout = &order->layout;
	Oid *types = palloc(layout->coordinate_count * sizeof(Oid));

	check_types(order, delivered);
	for (int i = 0; i < layout->coordinate_count; i++)
		types[i] = order->columns[gj_key_count(layout) + i].type;
	gj_position_init(&reader->position, order->metric, order->element, layout->coordinate_count,
					 types);
	for (int i = 0; i < layout->coordinate_count; i++)
		reader->may_round |= gj_column_may_round(reader->position.types[i]);
	if (layout->coordinate_count == 1 && order->columns[gj_key_count(layout)].length == -1)
		reader->toast = gj_toast_cursor_create();
	reader->plan = plan;
	reader->layout = *layout;
	reader->keys = palloc(gj_key_count(layout) * sizeof(NullableDatum));
	reader->order = order;
	reader->context = CurrentMemoryContext;
	reader->job =
		order->leader_pid == MyProcPid ? order->leader_job : gj_client_attach(&order->ticket);
	if (reader->toast != NULL)
		reader->cached = gj_cached_values_create(reader->context, plan, reader->job, true);
	gj_writer_init(&reader->unmatchable, reader->job, order->side, 0, sizeof(GjCount));
	reader->shapes = (GjShapeWriter){reader->job, order->side};
	return reader;
}

static char *
describe_row(const GjReader *reader, const NullableDatum *row)
{
	const GjReadOrder *order = reader->order;

	if (reader->layout.id_count == 0)
		return pstrdup("in one row");
	return psprintf("where %s = %s", order->ticket.labels[order->side].id,
					gj_key_describe(order->columns, reader->layout.id_count, row));
}

static void
report_invalid_row(const GjReader *reader, const NullableDatum *row, GjFlaw flaw, int column)
{
	const GjReadOrder *order = reader->order;
	const char *subject = gj_describe_column(order->relation, &order->columns[column]);

	if (flaw == GJ_FLAW_NULL_ID)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s has a NULL id", subject),
				errhint("Name another column in id_col, or pass on_invalid => 'skip'."));
	if (flaw == GJ_FLAW_SHAPE)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("%s has an unsupported shape %s", subject, describe_row(reader, row)),
				errdetail("%s", reader->refusal.detail), errhint("%s", reader->refusal.hint));
	if (flaw == GJ_FLAW_NOT_A_POINT)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("%s is not a point %s", subject, describe_row(reader, row)),
				errdetail("%s", gj_not_a_point_detail),
				errhint("Convert the values in a view, or pass on_invalid => 'skip'."));
	ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("%s has a latitude out of range %s", subject, describe_row(reader, row)),
			errdetail("A latitude is from -90 to 90, and this one is %.15g.",
					  gj_coordinate(order->element,
									reader->matchable.record +
										gj_position_offset(reader->layout.group_count > 0),
									1)),
			errhint("Are the columns swapped? Longitude comes first. To leave such rows out, pass "
					"on_invalid => 'skip'."));
}

/* Raises an error if an integer was rounded too coarsely for eps. on_invalid does not hide it. */
static void
check_rounding(const GjReader *reader, const NullableDatum *row, const double *written)
{
	const GjReadOrder *order = reader->order;
	const GjPosition *position = &reader->position;
	const GjColumn *columns = order->columns + gj_key_count(&reader->layout);

	for (int i = 0; i < position->count; written += position->values[i++].format.dims)
	{
		double step =
			gj_column_may_round(position->types[i]) ? gj_rounding_step(position, i, written) : 0;

		if (step > order->widest_step)
			ereport(
				ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s has an integer that float64 cannot hold %s",
					   gj_describe_column(order->relation, &columns[i]), describe_row(reader, row)),
				errdetail(
					"It would be rounded to a multiple of %.15g, so that different values "
					"would be at distance 0. That is allowed only for an eps of %.15g or more, "
					"and never for nearest neighbours.",
					step, step * GJ_LEAST_STEPS_IN_EPS),
				errhint("In a view, subtract an origin from the column, or cast it to float8 to "
						"accept the rounding."));
	}
}

static bool
can_be_plain(const GjReader *reader)
{
	for (int i = gj_key_count(&reader->layout); i < gj_column_count(&reader->layout); i++)
		if (reader->order->columns[i].type != FLOAT8OID)
			return false;
	return reader->layout.id_mode != GJ_KEY_RANKED && reader->layout.group_mode != GJ_KEY_RANKED &&
		   !gj_metric_is(reader->position.metric, GJ_BY_DIRECTION);
}

/* Takes up the table's format, after proposing this one if the table has none yet. */
static void
adopt_format(GjReader *reader, const GjRowFormat *seen)
{
	GjReadOrder *order = reader->order;
	GjRowFormat *agreed = gj_order_format(order);
	bool acceptable = gj_dims_are_legal(order->metric, seen->outline.dims) &&
					  gj_outlines_agree(&seen->outline, &order->other);
	bool known;
	int32 dims;

	SpinLockAcquire(&order->format_lock);
	if (agreed->outline.dims == 0 && acceptable)
		memcpy(agreed, seen, gj_format_bytes(seen->column_count));
	known = agreed->outline.dims != 0;
	SpinLockRelease(&order->format_lock);

	if (!known && !order->skip_invalid)
		gj_check_outline(&seen->outline, &order->other, order->metric);
	if (!known)
		return;

	dims = (int32) agreed->outline.dims;
	reader->format = gj_format_enter(&reader->formats, agreed);
	reader->plain = can_be_plain(reader);
	gj_writer_init(&reader->matchable, reader->job, order->side, dims,
				   gj_record_bytes(reader->layout.group_count > 0, order->element, dims));
}

/* Counts a row that is the first, or has an unexpected format. Returns whether it can be joined. */
static bool
admit_format(GjReader *reader, const NullableDatum *row)
{
	const GjReadOrder *order = reader->order;
	GjRowFormat *seen = gj_format_of(&reader->position, order->ticket.labels[order->side].table,
									 describe_row(reader, row));
	MemoryContext outer = MemoryContextSwitchTo(reader->context);

	seen = gj_format_enter(&reader->formats, seen);
	seen->rows++;
	if (reader->format == NULL)
		adopt_format(reader, seen);
	MemoryContextSwitchTo(outer);

	if (seen != reader->format && !order->skip_invalid)
		gj_report_mixed_formats(seen, reader->format, order->relation,
								order->columns + gj_key_count(&reader->layout));
	return seen == reader->format;
}

/* The index of the first NULL, or -1. */
static inline int
find_null(const NullableDatum *values, int count)
{
	for (int i = 0; i < count; i++)
		if (values[i].isnull)
			return i;
	return -1;
}

/* Writes a record's id and group. Those that are unused, or will be ranked later, get zero. */
static inline void
write_integer_keys(const GjReader *reader, const NullableDatum *row, bool with_group, int64 *record)
{
	const GjRowLayout *layout = &reader->layout;
	const GjColumn *columns = reader->order->columns;
	int group = gj_first_group(layout);

	record[0] = layout->id_mode == GJ_KEY_INTEGER ? gj_integer_key(&columns[0], row[0].value) : 0;
	if (with_group)
		record[1] = layout->group_mode == GJ_KEY_INTEGER
						? gj_integer_key(&columns[group], row[group].value)
						: 0;
}

/* Adds a row of float8 columns and integer keys in one pass. Returns false if it has a flaw. */
static inline bool
add_plain_row(GjReader *reader, const NullableDatum *row)
{
	int key_count = gj_key_count(&reader->layout);
	bool grouped = reader->layout.group_count > 0;
	char *record = gj_writer_reserve(&reader->matchable, 0);
	double *position = (double *) (record + gj_position_offset(grouped));
	bool flawed = find_null(row, key_count) >= 0;

	for (int i = 0; i < reader->layout.coordinate_count; i++)
	{
		position[i] = DatumGetFloat8(row[key_count + i].value);
		flawed |= row[key_count + i].isnull | !isfinite(position[i]);
	}
	Assert(reader->format != NULL);
	if (flawed || (gj_metric_on_globe(reader->position.metric) && fabs(position[1]) > 90))
		return false;

	write_integer_keys(reader, row, grouped, (int64 *) record);
	gj_writer_commit(&reader->matchable, 0);
	reader->format->rows++;
	return true;
}

/* The columns of a record's keys that need ranking. They are adjacent. */
typedef struct RankedKeys
{
	int first;
	int count;
	size_t bytes;
} RankedKeys;

static inline RankedKeys
prepare_keys(GjReader *reader, const NullableDatum *row, bool with_group)
{
	const GjRowLayout *layout = &reader->layout;
	RankedKeys keys = {.first = layout->id_mode == GJ_KEY_RANKED ? 0 : layout->id_count};

	keys.count = gj_first_group(layout) - keys.first +
				 (with_group && layout->group_mode == GJ_KEY_RANKED ? layout->group_count : 0);
	if (keys.count > 0)
		keys.bytes = gj_key_prepare(reader->order->columns + keys.first, keys.count,
									row + keys.first, reader->keys);
	return keys;
}

static inline void
commit_record(GjReader *reader, GjRowWriter *writer, RankedKeys keys)
{
	if (keys.count > 0)
		gj_key_push(reader->order->columns + keys.first, keys.count, reader->keys, writer->keys);
	gj_writer_commit(writer, keys.bytes);
	reader->report.key_bytes += (int64) keys.bytes;
}

/* Adds a row that matches nothing. Its id must still not repeat, and neighbors is its count. */
static void
add_unmatchable_row(GjReader *reader, const NullableDatum *row, int64 neighbors)
{
	RankedKeys keys = prepare_keys(reader, row, false);
	int64 *record = (int64 *) gj_writer_reserve(&reader->unmatchable, keys.bytes);

	write_integer_keys(reader, row, false, record);
	((GjCount *) record)->neighbors = neighbors;
	commit_record(reader, &reader->unmatchable, keys);
}

static inline GjFlaw
open_position(GjReader *reader, const NullableDatum *coordinates, int *column)
{
	NullableDatum fetched = coordinates[0];

	if (reader->toast == NULL || fetched.isnull)
		return gj_position_open(&reader->position, coordinates, column);
	fetched.value =
		gj_toast_cursor_fetch(reader->toast, gj_cached_value(reader->cached, fetched.value));
	return gj_position_open(&reader->position, &fetched, column);
}

/* Adds a row unless it has a flaw. Then *column may say where, among all the row's columns. */
static GjFlaw
add_any_row(GjReader *reader, const NullableDatum *row, int *column)
{
	const GjRowLayout *layout = &reader->layout;
	int key_count = gj_key_count(layout);
	bool grouped = layout->group_count > 0;
	bool null_group = find_null(row + gj_first_group(layout), layout->group_count) >= 0;
	RankedKeys keys;
	char *record;
	GjFlaw flaw;
	bool is_shape;

	if (layout->id_mode != GJ_KEY_UNUSED && (*column = find_null(row, layout->id_count)) >= 0)
		return GJ_FLAW_NULL_ID;
	flaw = open_position(reader, row + key_count, column);
	is_shape = flaw != GJ_FLAW_NONE && gj_is_shape(reader->position.types[*column], flaw);
	if (is_shape)
		flaw = gj_admit_shape(&reader->position, *column, reader->order->metric_given,
							  &reader->refusal);
	*column += key_count;
	if (flaw != GJ_FLAW_NONE)
		return flaw;
	if (reader->format != NULL && gj_format_fits(reader->format, &reader->position))
		reader->format->rows++;
	else if (!admit_format(reader, row))
		return GJ_FLAW_FORMAT;

	keys = prepare_keys(reader, row, !null_group);
	record = gj_writer_reserve(&reader->matchable, keys.bytes);
	if (is_shape)
		gj_write_shape(&reader->shapes, reader->position.values,
					   record + gj_position_offset(grouped));
	else
		flaw = gj_position_write(&reader->position, reader->matchable.rows.dims,
								 record + gj_position_offset(grouped));
	*column = gj_column_count(layout) - 1;
	if (flaw != GJ_FLAW_NONE)
		return flaw;

	reader->report.non_points += is_shape || reader->position.values[0].is_member;
	if (null_group)
		return GJ_FLAW_NULL_GROUP;
	if (reader->may_round)
		check_rounding(reader, row, (const double *) (record + gj_position_offset(grouped)));
	write_integer_keys(reader, row, grouped, (int64 *) record);
	commit_record(reader, &reader->matchable, keys);
	return GJ_FLAW_NONE;
}

static pg_noinline void
add_row(GjReader *reader, const NullableDatum *row)
{
	int column = 0;
	GjFlaw flaw = add_any_row(reader, row, &column);

	if (flaw == GJ_FLAW_NONE)
		return;
	reader->report.flaws[flaw]++;
	if (!gj_flaw_is_invalid(flaw))
		add_unmatchable_row(reader, row, flaw == GJ_FLAW_NULL_GROUP ? 0 : GJ_NULL_COUNT);
	else if (!reader->order->skip_invalid)
		report_invalid_row(reader, row, flaw, column);
	else if (flaw != GJ_FLAW_NULL_ID)
		add_unmatchable_row(reader, row, GJ_SKIPPED_COUNT);
}

void
gj_reader_add(GjReader *reader, const NullableDatum *row)
{
	if (reader->plan != NULL)
		gj_prefetch_for_scan(reader->plan, &reader->page);
	if (!reader->plain || !add_plain_row(reader, row))
		add_row(reader, row);
}

void
gj_reader_finish(GjReader *reader, StringInfo reports)
{
	ListCell *cell;

	if (reader->toast != NULL)
		gj_toast_cursor_close(reader->toast);
	gj_writer_flush(&reader->matchable);
	gj_writer_flush(&reader->unmatchable);
	gj_shape_writer_flush(&reader->shapes);
	if (reader->order->leader_pid != MyProcPid)
		gj_client_close(reader->job);

	reader->report.records = reader->matchable.total_rows + reader->unmatchable.total_rows;
	reader->report.format_count = list_length(reader->formats);
	appendBinaryStringInfo(reports, (char *) &reader->report, sizeof(reader->report));
	foreach (cell, reader->formats)
		appendBinaryStringInfo(reports, lfirst(cell),
							   (int) gj_format_bytes(reader->layout.coordinate_count));
}
