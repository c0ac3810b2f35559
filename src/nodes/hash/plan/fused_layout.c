/*
 * fused_layout.c
 *		From a query's groups and aggregates to a GjEquality.
 *
 * Only plain columns go to the engine, for an expression might fail on a row that matches nothing.
 * The engine groups by the bits of the columns that GROUP BY uses. That divides the rows at
 * least as finely as the query does, and the last step merges the rest.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "nodes/hash/exec/fused_states.h"
#include "nodes/hash/exec/key.h"
#include "nodes/hash/plan/fused_layout.h"

#define NOT_A_COLUMN                                                                               \
	"The query aggregates or groups by something that neither side has as a column."
#define TOO_MANY "The query has too many aggregates, or uses too many columns."

static const char *
add_column(GjFusedLayout *layout, const GjOrientation *orientation, Expr *column, GjColumnRef *ref)
{
	GjSide side = gj_has_columns(orientation->rels[GJ_OUTER], column) ? GJ_OUTER : GJ_INNER;
	GjRecordFormat *format = &layout->equality.formats[side];
	int place = 0;

	if ((!IsA(column, Var) && !IsA(column, PlaceHolderVar)) ||
		!gj_has_columns(orientation->rels[side], column))
		return NOT_A_COLUMN;
	if (side == GJ_INNER && (orientation->type == JOIN_SEMI || orientation->type == JOIN_ANTI))
		return "The query uses a column that its anti join makes NULL.";
	while (place < format->column_count && !equal(list_nth(layout->columns[side], place), column))
		place++;
	if (place == GJ_MAX_COLUMNS)
		return TOO_MANY;
	if (place == format->column_count)
	{
		layout->columns[side] = lappend(layout->columns[side], column);
		format->column_bytes[format->column_count++] =
			get_typlen(exprType((Node *) column)) == sizeof(int64) ? sizeof(int64) : sizeof(int32);
		format->nullable = true;
	}
	*ref = (GjColumnRef){side, place};
	return NULL;
}

static const char *
add_group(GjFusedLayout *layout, const GjOrientation *orientation, Expr *column)
{
	GjEquality *equality = &layout->equality;

	if (!get_typbyval(exprType((Node *) column)))
		return "The query groups by a column that is not a number, a time or the like.";
	if (equality->group_count == GJ_MAX_GROUP_COLUMNS)
		return TOO_MANY;
	return add_column(layout, orientation, column, &equality->groups[equality->group_count++]);
}

/* Returns the place of the engine's aggregate, which several may share, or GJ_MAX_AGGREGATES. */
static int
add_function(GjEquality *equality, GjAggregate wanted)
{
	int place = 0;

	while (place < equality->aggregate_count &&
		   memcmp(&equality->aggregates[place], &wanted, sizeof(wanted)) != 0)
		place++;
	if (place == equality->aggregate_count && place < GJ_MAX_AGGREGATES)
		equality->aggregates[equality->aggregate_count++] = wanted;
	return place;
}

static const char *
add_aggregate(GjFusedLayout *layout, const GjOrientation *orientation, const Aggref *aggregate)
{
	const GjAggregateKind *kind = gj_aggregate_kind(aggregate->aggfnoid);
	Expr *argument = gj_aggregate_argument(aggregate);
	GjAggregate wanted = {GJ_FUNCTION_COUNT_ROWS};
	const char *obstacle;
	int value;
	int count = -1;

	if (kind == NULL)
		return "A hash join can only count, and take the sum, min, max or avg of integers.";
	if (argument != NULL)
	{
		wanted.function = kind->function;
		if ((obstacle = add_column(layout, orientation, argument, &wanted.of)) != NULL)
			return obstacle;
	}
	value = add_function(&layout->equality, wanted);
	if (kind->needs_count)
		count = add_function(&layout->equality, (GjAggregate){GJ_FUNCTION_COUNT_VALUES, wanted.of});
	layout->values = lappend_int(layout->values, value);
	layout->counts = lappend_int(layout->counts, count);
	return Max(value, count) < GJ_MAX_AGGREGATES ? NULL : TOO_MANY;
}

const char *
gj_lay_out_fused_job(const GjAggregation *aggregation, const GjHashCandidate *candidate,
					 GjFusedLayout *layout)
{
	static const GjJoinType types[] = {[JOIN_INNER] = GJ_JOIN_INNER,
									   [JOIN_LEFT] = GJ_JOIN_LEFT,
									   [JOIN_SEMI] = GJ_JOIN_SEMI,
									   [JOIN_ANTI] = GJ_JOIN_ANTI};
	const GjOrientation *orientation = &candidate->orientation;
	const char *obstacle;
	ListCell *cell;

	*layout = (GjFusedLayout){{.type = types[orientation->type],
							   .key_bytes = gj_key_bytes(candidate->keys.widths),
							   .formats[GJ_OUTER].nullable = IS_OUTER_JOIN(orientation->type)}};
	foreach (cell, list_concat_unique(NIL, gj_columns_in(aggregation->columns->exprs)))
		if ((obstacle = add_group(layout, orientation, lfirst(cell))) != NULL)
			return obstacle;
	foreach (cell, aggregation->aggregates)
		if ((obstacle = add_aggregate(layout, orientation, lfirst(cell))) != NULL)
			return obstacle;

	/* Constant folding can leave a query with no aggregate, and a job with none returns pairs. */
	if (!gj_equality_is_fused(&layout->equality))
		add_function(&layout->equality, (GjAggregate){GJ_FUNCTION_COUNT_ROWS});
	return NULL;
}
