/*
 * fused.c
 *		The job, the paths and the plan of a GpuHashJoin with fused aggregates.
 *
 * Only plain columns go to the engine, for an expression might fail on a row that matches nothing.
 * The engine groups by the bits of the columns that GROUP BY uses. That divides the rows at least
 * as finely as the query does, and the Finalize Aggregate above merges the rest.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "nodes/hash/exec/fused.h"
#include "nodes/hash/exec/fused_states.h"
#include "nodes/hash/exec/hash_join.h"
#include "nodes/hash/exec/key.h"
#include "nodes/hash/plan/path.h"
#include "nodes/shared/plan/aggregate_hook.h"
#include "support/settings.h"

#define NOT_A_COLUMN                                                                               \
	"The query aggregates or groups by something that neither side has as a column."
#define TOO_MANY "The query has too many aggregates, or uses too many columns."

/* The records and aggregates that the engine needs. ../exec/fused.h describes the lists. */
typedef struct Layout
{
	GjEquality equality;
	List *columns[GJ_SIDE_COUNT];
	List *values;
	List *counts;
} Layout;

/* Finds or adds a column in its side's record, and sets *ref. Returns why it cannot, or NULL. */
static const char *
add_column(Layout *layout, const GjOrientation *orientation, Expr *column, GjColumnRef *ref)
{
	GjSide side = gj_has_columns(orientation->rels[GJ_OUTER], column) ? GJ_OUTER : GJ_INNER;
	GjRecordFormat *format = &layout->equality.formats[side];
	int index = 0;

	if ((!IsA(column, Var) && !IsA(column, PlaceHolderVar)) ||
		!gj_has_columns(orientation->rels[side], column))
		return NOT_A_COLUMN;
	if (side == GJ_INNER && (orientation->type == JOIN_SEMI || orientation->type == JOIN_ANTI))
		return "The query uses a column that its anti join makes NULL.";
	while (index < format->column_count && !equal(list_nth(layout->columns[side], index), column))
		index++;
	if (index == GJ_MAX_COLUMNS)
		return TOO_MANY;
	if (index == format->column_count)
	{
		layout->columns[side] = lappend(layout->columns[side], column);
		format->column_bytes[format->column_count++] =
			get_typlen(exprType((Node *) column)) == sizeof(int64) ? sizeof(int64) : sizeof(int32);
		format->nullable = true;
	}
	*ref = (GjColumnRef){side, index};
	return NULL;
}

static const char *
add_group(Layout *layout, const GjOrientation *orientation, Expr *column)
{
	GjEquality *equality = &layout->equality;

	if (!get_typbyval(exprType((Node *) column)))
		return "The query groups by a column that is not a number, a time or the like.";
	if (equality->group_count == GJ_MAX_GROUP_COLUMNS)
		return TOO_MANY;
	return add_column(layout, orientation, column, &equality->groups[equality->group_count++]);
}

/* Finds or adds an aggregate of the job. Returns its index, or GJ_MAX_AGGREGATES if full. */
static int
add_function(GjEquality *equality, GjAggregate wanted)
{
	int index = 0;

	while (index < equality->aggregate_count &&
		   memcmp(&equality->aggregates[index], &wanted, sizeof(wanted)) != 0)
		index++;
	if (index == equality->aggregate_count && index < GJ_MAX_AGGREGATES)
		equality->aggregates[equality->aggregate_count++] = wanted;
	return index;
}

static const char *
add_aggregate(Layout *layout, const GjOrientation *orientation, const Aggref *aggregate)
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

/* Fills in the layout. Returns why the engine cannot compute the aggregates, or NULL. */
static const char *
lay_out_job(const GjAggregation *aggregation, const GjHashCandidate *candidate, Layout *layout)
{
	static const GjJoinType types[] = {[JOIN_INNER] = GJ_JOIN_INNER,
									   [JOIN_LEFT] = GJ_JOIN_LEFT,
									   [JOIN_SEMI] = GJ_JOIN_SEMI,
									   [JOIN_ANTI] = GJ_JOIN_ANTI};
	const GjOrientation *orientation = &candidate->orientation;
	const char *obstacle;
	ListCell *cell;

	Assert((size_t) orientation->type < lengthof(types));
	*layout = (Layout){{.type = types[orientation->type],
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

/* The path's custom_private ends with the node's expressions and the aggregates. */
static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	List *items = path->custom_private;
	CustomScan *plan =
		gj_make_match_plan(path, targets, children, llast(items),
						   list_nth(items, list_length(items) - 2), NIL, &gj_hash_join_methods);

	plan->custom_private = list_truncate(plan->custom_private, GJ_FUSED_COUNTS + 1);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = GJ_HASH_JOIN_NAME,
	.PlanCustomPath = make_plan,
};

/* Turns a path that returns pairs into a fused one with the same children, and adds it. */
static void
add_fused_path(GjAggregation *aggregation, const GjHashCandidate *candidate, const Layout *layout,
			   CustomPath *custom)
{
	Path *path = &custom->path;
	List *aggregates =
		gj_set_fused_target(aggregation, path, Min(candidate->fused_rows, path->rows));
	List *items = list_make5(makeInteger(candidate->orientation.type), candidate->keys.widths,
							 gj_pack_bytes(&layout->equality, sizeof(layout->equality)),
							 layout->values, layout->counts);
	List *expressions =
		list_make2(candidate->keys.equalities, list_make2(layout->columns[0], layout->columns[1]));

	custom->custom_private = list_concat(list_truncate(custom->custom_private, 2),
										 list_concat(items, list_make2(expressions, aggregates)));
	custom->methods = &path_methods;
	gj_add_fused_path(aggregation, path);
}

static const char *
fuse(GjAggregation *aggregation, void *note)
{
	GjHashCandidate *candidate = note;
	Layout layout;
	const char *obstacle = lay_out_job(aggregation, candidate, &layout);
	ListCell *cell;

	if (candidate->keys.rechecks != NIL)
		return "The join's keys are only hashed, so each pair must be checked.";
	if (candidate->keys.others != NIL || candidate->filters != NIL)
		return "The join has a condition besides its keys.";
	if (obstacle != NULL)
		return obstacle;

	candidate->fused_rows =
		estimate_num_groups(aggregation->root, gj_columns_in(aggregation->columns->exprs),
							aggregation->input->rows, NULL, NULL);
	gj_estimate_hash_join(candidate);
	if (!gj_force && !gj_hash_join_pays(candidate))
		return "The join would not be clearly faster than PostgreSQL's.";
	foreach (cell, gj_hash_join_paths(candidate))
		add_fused_path(aggregation, candidate, &layout, lfirst(cell));
	return NULL;
}

void
gj_note_hash_candidate(const GjHashCandidate *candidate)
{
	gj_note_fusable(candidate->orientation.root, candidate->orientation.join, fuse, candidate,
					sizeof(*candidate));
}
