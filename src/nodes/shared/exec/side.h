/*
 * side.h
 *		Turning the rows of one child plan into stored rows and the engine's records.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SIDE_H
#define GPUJOIN_NODES_SHARED_EXEC_SIDE_H

#include "executor/executor.h"

#include "client/row_writer.h"
#include "columns/toast_cursor.h"
#include "nodes/shared/exec/store.h"
#include "spellings/match_plan.h"

typedef struct GjMatchSide
{
	PlanState *child;
	Datum *values; /* this side's part of the scan tuple */
	bool *nulls;
	GjStore store;
	GjRowWriter writer;

	/* Of the row last examined. */
	GjStoredRow codes;
	double bound;
	GjPositionReader position_reader;

	/* The rest is for this folder. */
	bool peeked; /* the child's next row has been taken from it */
	TupleTableSlot *next_row;
	const GjMatchOptions *options;
	ExprContext *context;
	struct GjOperand *operands; /* the position, the bound, the key, and then the groups */
	int group_count;
	bool drafts;         /* a position that is out of line is not fetched again until it is used */
	int toastable_count; /* of the position's columns */
	struct GjToastable *toastables;
} GjMatchSide;

extern void gj_side_init(GjMatchSide *side, CustomScanState *node, const GjMatchPlan *plan,
						 GjSide which, PlanState *child, int first_column);

/* Puts the child's next row in the scan tuple, or returns false. Resets the per-tuple memory. */
extern bool gj_side_fetch(GjMatchSide *side);

/* For a node that takes the columns from the child's slot itself. */
static inline TupleTableSlot *
gj_side_next_slot(GjMatchSide *side)
{
	if (likely(!side->peeked))
		return ExecProcNode(side->child);
	side->peeked = TupIsNull(side->next_row); /* a child that has ended is not asked again */
	return side->next_row;
}

/* Whether gj_side_fetch() would return a row. */
extern bool gj_side_peek(GjMatchSide *side);

/* Evaluates the groups and the key of the row in the scan tuple. Returns false if one is NULL. */
extern bool gj_side_find_codes(GjMatchSide *side);

/*
 * Then evaluates its bound and position. If it is usable so far, *shape is set and the position
 * reader is open. A row that is not wanted is excluded unseen. Call it in the per-tuple memory.
 */
extern GjRowClass gj_side_examine(GjMatchSide *side, bool wanted, GjValueFormat *format);

/* In place of those two, for a row whose position must not be evaluated yet. */
extern GjRowClass gj_side_leave_unsupported(GjMatchSide *side);

/* Stores the row last examined, and returns its handle. */
extern int64 gj_side_store(GjMatchSide *side, GjRowClass class);

/* Replaces the draft that is in these arrays with a row that holds its position. */
extern void gj_side_fetch_position(GjMatchSide *side, int64 draft, Datum *values, bool *nulls);

static inline void
gj_side_load(GjMatchSide *side, int64 handle, Datum *values, bool *nulls)
{
	if (unlikely(gj_store_deform(&side->store, handle, values, nulls)))
		gj_side_fetch_position(side, handle, values, nulls);
}

/* Lets go of what reading holds. More may be read afterwards. */
extern void gj_side_pause(GjMatchSide *side);

/* Evaluates a threshold's bound. Returns false if it is NULL. */
extern bool gj_evaluate_bound(ExprState *bound, ExprContext *context, double *value);

#endif
