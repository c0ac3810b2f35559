/*
 * side.h
 *		Turning the rows of one child plan into stored rows and the engine's records.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_SIDE_H
#define GPUJOIN_NODES_SHARED_EXEC_SIDE_H

#include "executor/executor.h"

#include "client/row_writer.h"
#include "columns/pair_bound.h"
#include "columns/toast_cursor.h"
#include "index/values.h"
#include "nodes/shared/exec/buckets.h"
#include "nodes/shared/exec/store.h"
#include "spellings/match_plan.h"
#include "support/scan_prefetch.h"
#include "tables/shape_writer.h"

/* Stands between a side and its child, for rows that PostgreSQL's own plan may read too. */
typedef struct GjRowSource
{
	TupleTableSlot *(*next)(struct GjRowSource *source);
	void (*rescan)(struct GjRowSource *source);
} GjRowSource;

typedef struct GjMatchSide
{
	PlanState *child;
	GjRowSource *source; /* or NULL */
	Datum *values;       /* this side's part of the scan tuple */
	bool *nulls;
	GjStore store;
	GjRowWriter writer;
	GjShapeWriter shape_writer;
	GjCachedValues *cached; /* during a build; or NULL */

	/* The group, key, band value, bound and position of the row last examined. */
	GjStoredRow codes;
	GjBandValue band;
	double bound;
	GjValueRange terms[GJ_MOST_TERMS]; /* in place of the bound, under GJ_BOUND_PAIR */
	GjPositionReader position_reader;

	/* Only the files of this folder use the fields below. */
	bool peeked; /* next_row holds the child's next row, or shows its end */
	TupleTableSlot *next_row;
	Buffer page; /* of the child's last row */
	const GjMatchOptions *options;
	ExprContext *context;
	struct GjOperand *operands; /* the position, the bound, the key, the band, and the groups */
	List *term_states;
	GjPairBound *pair_bound; /* or NULL */
	const bool *term_is_required;
	GjBuckets buckets; /* if there is a band */
	Oid band_type;
	char *spare_record; /* holds a record while it is sent to several buckets; or NULL */
	size_t spare_bytes;
	int group_count;
	bool drafts;         /* store an out-of-line position as its pointer, until it is used */
	int toastable_count; /* of the position's columns */
	struct GjToastable *toastables;
} GjMatchSide;

extern void gj_side_init(GjMatchSide *side, CustomScanState *node, const GjMatchPlan *plan,
						 GjSide which, PlanState *child, int first_column);

/* Call before each build of a join with a band. A cursor's time zone may be set after it opens. */
extern void gj_sides_cut_buckets(GjMatchSide sides[GJ_SIDE_COUNT]);

/* Puts the child's next row in the scan tuple, or returns false. Resets the per-tuple memory. */
extern bool gj_side_fetch(GjMatchSide *side);

/* The child's next row, for a node that reads the slot itself instead of the scan tuple. */
static inline TupleTableSlot *
gj_side_next_slot(GjMatchSide *side)
{
	if (likely(!side->peeked))
	{
		TupleTableSlot *slot =
			side->source != NULL ? side->source->next(side->source) : ExecProcNode(side->child);

		gj_prefetch_for_scan(side->child, &side->page);
		return slot;
	}
	side->peeked = TupIsNull(side->next_row); /* a child that has ended is not asked again */
	return side->next_row;
}

/* Whether gj_side_fetch() would return a row. */
extern bool gj_side_peek(GjMatchSide *side);

extern void gj_side_rescan(GjMatchSide *side);

/* Evaluates the groups, key and band value of the row in the scan tuple. False if one is NULL. */
extern bool gj_side_find_codes(GjMatchSide *side);

/*
 * After gj_side_find_codes(), evaluates the row's bound and position, in the per-tuple memory. If
 * it is usable so far, sets *format and opens the position reader. Unless wanted, it is excluded.
 */
extern GjRowClass gj_side_examine(GjMatchSide *side, bool wanted, GjValueFormat *format);

/*
 * Stands for gj_side_examine() and writing the position, if the row has a usable point that is
 * stored as an earlier one of this format was. Otherwise returns false.
 */
extern bool gj_side_repeat_point(GjMatchSide *side, GjValueFormat format, size_t offset);

/* Call once the position of the row last examined has been written as usable. */
extern void gj_side_learn_point(GjMatchSide *side);

/* Finds a row's codes without evaluating its position. The row is unsupported or excluded. */
extern GjRowClass gj_side_leave_unsupported(GjMatchSide *side);

/* Stores the row last examined, and returns its handle. */
extern int64 gj_side_store(GjMatchSide *side, GjRowClass class);

/* Replaces a draft, deformed in values and nulls, with a row whose position is detoasted. */
extern void gj_side_fetch_position(GjMatchSide *side, int64 draft, Datum *values, bool *nulls);

static inline void
gj_side_load(GjMatchSide *side, int64 handle, Datum *values, bool *nulls)
{
	if (unlikely(gj_store_deform(&side->store, handle, values, nulls)))
		gj_side_fetch_position(side, handle, values, nulls);
}

/* Whether two stored rows are within an exact band. The node's conditions test any other. */
extern bool gj_sides_meet_in_band(const GjMatchSide *outer, GjStore *outer_store,
								  int64 outer_handle, GjStore *inner_store, int64 inner_handle);

/* Closes the side's TOAST cursors. More rows may be read afterwards. */
extern void gj_side_pause(GjMatchSide *side);

/* Evaluates a threshold's bound. Returns false if it is NULL. */
extern bool gj_evaluate_bound(ExprState *bound, ExprContext *context, double *value);

#endif
