/*
 * side.c
 *		Evaluating a row's position, groups, key, band value and bound, and storing the row.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "nodes/shared/exec/operand.h"
#include "nodes/shared/exec/side.h"
#include "support/compat.h"
#include "tables/keys.h"

enum
{
	POSITION,
	BOUND,
	KEY,
	BAND,
	FIRST_GROUP
};

typedef struct GjToastable
{
	int index;    /* among the side's columns */
	Datum stored; /* as the child gave it */
	GjToastCursor *cursor;
} GjToastable;

static void
find_toastables(GjMatchSide *side, Expr *position, int first_column)
{
	List *columns = list_union(NIL, pull_var_clause((Node *) position, 0));
	ListCell *cell;

	side->toastables = palloc(list_length(columns) * sizeof(GjToastable));
	foreach (cell, columns)
	{
		int index = lfirst_node(Var, cell)->varattno - 1 - first_column;

		Assert(index >= 0 && index < side->store.columns->natts);
		if (TupleDescAttr(side->store.columns, index)->attlen == -1)
			side->toastables[side->toastable_count++] =
				(GjToastable){index, 0, gj_toast_cursor_create()};
	}
}

void
gj_side_init(GjMatchSide *side, CustomScanState *node, const GjMatchPlan *plan, GjSide which,
			 PlanState *child, int first_column)
{
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	bool has_bound =
		plan->options.bound_kind == (which == GJ_INNER ? GJ_BOUND_INNER : GJ_BOUND_OUTER);
	ListCell *cell;

	*side = (GjMatchSide){
		.child = child,
		.values = slot->tts_values + first_column,
		.nulls = slot->tts_isnull + first_column,
		.store = {.columns = ExecGetResultType(child), .limit = PG_INT64_MAX},
		.options = &plan->options,
		.context = node->ss.ps.ps_ExprContext,
		.group_count = list_length(plan->groups[which]),
		.drafts = which == GJ_INNER || plan->options.kind != GJ_JOB_NEAREST,
	};
	side->store.context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin rows", ALLOCSET_DEFAULT_SIZES);
	if (plan->positions[which] == NULL)
		return;

	gj_position_reader_init(&side->position_reader, &plan->options.distance_expr);
	find_toastables(side, plan->positions[which], first_column);

	Assert(list_length(plan->groups[!which]) == side->group_count);
	side->operands = palloc((FIRST_GROUP + side->group_count) * sizeof(GjOperand));
	side->operands[POSITION] = gj_make_operand(plan->positions[which], &node->ss.ps);
	side->operands[BOUND] = gj_make_operand(has_bound ? plan->bound : NULL, &node->ss.ps);
	side->operands[KEY] = gj_make_operand(plan->keys[which], &node->ss.ps);
	side->operands[BAND] = gj_make_operand(plan->bands[which], &node->ss.ps);
	if (plan->options.bound_kind == GJ_BOUND_PAIR)
	{
		side->pair_bound = palloc(sizeof(GjPairBound));
		gj_unpack_bytes(plan->bound_steps, side->pair_bound, sizeof(GjPairBound));
		side->term_states = ExecInitExprList(plan->bound_terms[which], &node->ss.ps);
		side->term_is_required = side->pair_bound->is_required[which];
	}
	if (plan->bands[which] != NULL)
	{
		side->band_type = exprType((Node *) plan->bands[which]);
		side->store.band = plan->options.band.is_exact ? &side->band.code : NULL;
	}
	foreach (cell, plan->groups[which])
		side->operands[FIRST_GROUP + foreach_current_index(cell)] =
			gj_make_operand(lfirst(cell), &node->ss.ps);
}

void
gj_sides_cut_buckets(GjMatchSide sides[GJ_SIDE_COUNT])
{
	sides[GJ_INNER].buckets = sides[GJ_OUTER].buckets =
		gj_buckets_of(&sides[GJ_INNER].options->band);
}

bool
gj_side_peek(GjMatchSide *side)
{
	if (!side->peeked)
		side->next_row = gj_side_next_slot(side);
	side->peeked = true;
	return !TupIsNull(side->next_row);
}

/* With changed parameters, the child's next row does the rescan. */
void
gj_side_rescan(GjMatchSide *side)
{
	side->peeked = false;
	if (side->source != NULL)
		side->source->rescan(side->source);
	else if (side->child->chgParam == NULL)
		ExecReScan(side->child);
}

bool
gj_side_fetch(GjMatchSide *side)
{
	TupleTableSlot *slot;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(side->context);
	slot = gj_side_next_slot(side);
	if (TupIsNull(slot))
	{
		/* A scan that has ended would begin again. */
		side->peeked = true;
		side->next_row = NULL;
		return false;
	}
	slot_getallattrs(slot);
	for (int i = 0; i < side->store.columns->natts; i++)
	{
		side->values[i] = slot->tts_values[i];
		side->nulls[i] = slot->tts_isnull[i];
	}
	return true;
}

bool
gj_evaluate_bound(ExprState *bound, ExprContext *context, double *value)
{
	bool is_null;
	Datum datum = ExecEvalExprSwitchContext(bound, context, &is_null);

	if (!is_null)
		*value = gj_number_value(exprType((Node *) bound->expr), datum);
	return !is_null;
}

/* Evaluates the band value of the row in the scan tuple. Returns false if it is NULL. */
static bool
find_band_value(GjMatchSide *side)
{
	const GjOperand *band = &side->operands[BAND];
	NullableDatum datum = gj_evaluate(band, side->context);
	MemoryContext outer;

	Assert(side->buckets.width > 0);
	if (datum.isnull)
		return false;
	if (side->buckets.band.axis != GJ_AXIS_REAL)
	{
		side->band.code = gj_integer_key(&band->type, datum.value);
		return true;
	}
	outer = MemoryContextSwitchTo(side->context->ecxt_per_tuple_memory);
	side->band = gj_real_band_value(&side->buckets, gj_number_value(side->band_type, datum.value));
	MemoryContextSwitchTo(outer);
	return true;
}

bool
gj_side_find_codes(GjMatchSide *side)
{
	const GjOperand *key = &side->operands[KEY];
	NullableDatum datum;

	side->codes = (GjStoredRow){0};
	for (int i = 0; i < side->group_count; i++)
	{
		const GjOperand *group = &side->operands[FIRST_GROUP + i];
		int64 code;

		datum = gj_evaluate(group, side->context);
		if (datum.isnull)
			return false;
		code = gj_integer_key(&group->type, datum.value);
		side->codes.group =
			i == 0 ? code
				   : (int64) hash_bytes_extended((const unsigned char *) &code, sizeof(code),
												 (uint64) side->codes.group);
	}
	if (side->operands[BAND].state != NULL && !find_band_value(side))
		return false;
	if (key->state == NULL)
		return true;
	datum = gj_evaluate(key, side->context);
	if (datum.isnull)
		return false;

	/* The complement reverses the order, and unlike the negation cannot overflow. */
	side->codes.key =
		gj_integer_key(&key->type, datum.value) ^ -(int64) side->options->keys_inverted;
	return true;
}

static void
detoast_columns(GjMatchSide *side, bool wanted)
{
	for (int i = 0; i < side->toastable_count; i++)
	{
		GjToastable *column = &side->toastables[i];
		const char *value = DatumGetPointer(side->values[column->index]);

		column->stored = side->values[column->index];
		if (wanted && !side->nulls[column->index] &&
			(VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)))
			side->values[column->index] =
				PointerGetDatum(PG_DETOAST_DATUM_PACKED(gj_toast_cursor_fetch(
					column->cursor, side->cached != NULL
										? gj_cached_value(side->cached, column->stored)
										: column->stored)));
	}
}

/* Evaluates the row's terms of the bound. Returns false if they make it NULL for every pair. */
static bool
find_terms(GjMatchSide *side)
{
	ListCell *cell;

	foreach (cell, side->term_states)
	{
		int term = foreach_current_index(cell);
		double value;

		if (gj_evaluate_bound(lfirst(cell), side->context, &value))
			side->terms[term] = gj_range_of_number(value);
		else if (side->term_is_required[term])
			return false;
		else
			side->terms[term] = (GjValueRange){.has_null = true};
	}
	return true;
}

GjRowClass
gj_side_examine(GjMatchSide *side, bool wanted, GjValueFormat *format)
{
	ExprState *bound = side->operands[BOUND].state;
	bool can_meet =
		wanted &&
		(bound == NULL ? find_terms(side) : gj_evaluate_bound(bound, side->context, &side->bound));

	detoast_columns(side, can_meet);
	return can_meet ? gj_position_reader_open(&side->position_reader,
											  gj_evaluate(&side->operands[POSITION], side->context),
											  format)
					: GJ_ROW_EXCLUDED;
}

bool
gj_side_repeat_point(GjMatchSide *side, GjValueFormat format, size_t offset)
{
	GjPositionReader *reader = &side->position_reader;
	GjToastable *column = side->toastables;

	if (reader->pattern.format.dims == 0 || reader->pattern.format.dims != format.dims ||
		reader->pattern.format.srid != format.srid || side->writer.job == NULL ||
		side->nulls[column->index])
		return false;
	column->stored = side->values[column->index];
	return gj_position_reader_repeat(reader, column->stored,
									 (double *) (gj_writer_reserve(&side->writer, 0) + offset));
}

void
gj_side_learn_point(GjMatchSide *side)
{
	if (side->operands[POSITION].column >= 0 && side->toastable_count == 1 &&
		side->operands[BOUND].state == NULL && side->term_states == NIL)
		gj_position_reader_learn(&side->position_reader, side->toastables->stored);
}

GjRowClass
gj_side_leave_unsupported(GjMatchSide *side)
{
	return gj_side_find_codes(side) ? GJ_ROW_UNSUPPORTED : GJ_ROW_EXCLUDED;
}

static bool
is_out_of_line(const GjToastable *column, const bool *nulls)
{
	return !nulls[column->index] && VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(column->stored));
}

int64
gj_side_store(GjMatchSide *side, GjRowClass class)
{
	bool is_draft = false;

	/* An unsupported row is compared with every row of the other side, so it stays detoasted. */
	for (int i = 0; i < side->toastable_count && class != GJ_ROW_UNSUPPORTED; i++)
	{
		const GjToastable *column = &side->toastables[i];
		bool later = side->drafts && is_out_of_line(column, side->nulls) &&
					 !(side->options->inner_is_needed && gj_store_is_roomy(&side->store, class));

		if (later || !side->options->detoast)
			side->values[column->index] = column->stored;
		is_draft |= later && side->options->detoast;
	}
	return gj_store_add(&side->store, class, side->codes, side->values, side->nulls, is_draft);
}

void
gj_side_fetch_position(GjMatchSide *side, int64 draft, Datum *values, bool *nulls)
{
	MemoryContext outer = MemoryContextSwitchTo(side->context->ecxt_per_tuple_memory);
	GjToastable *end = side->toastables + side->toastable_count;

	for (GjToastable *column = side->toastables; column < end; column++)
	{
		column->stored = values[column->index];
		if (is_out_of_line(column, nulls))
			values[column->index] = PointerGetDatum(PG_DETOAST_DATUM_PACKED(column->stored));
	}
	MemoryContextSwitchTo(outer);
	gj_store_replace(&side->store, draft, values, nulls);
	for (const GjToastable *column = side->toastables; column < end; column++)
		if (values[column->index] != column->stored)
			pfree(DatumGetPointer(values[column->index]));
	gj_store_deform(&side->store, draft, values, nulls);
}

bool
gj_sides_meet_in_band(const GjMatchSide *outer, GjStore *outer_store, int64 outer_handle,
					  GjStore *inner_store, int64 inner_handle)
{
	GjBandValue value = {gj_store_band(outer_store, outer_handle)};
	GjReach reach = gj_band_reach(&outer->buckets, GJ_OUTER, value);
	int64 code = gj_store_band(inner_store, inner_handle);

	return reach.low <= code && code <= reach.high;
}

void
gj_side_pause(GjMatchSide *side)
{
	for (int i = 0; i < side->toastable_count; i++)
		gj_toast_cursor_close(side->toastables[i].cursor);
}
