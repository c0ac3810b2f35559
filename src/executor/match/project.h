/*
 * project.h
 *		The last step for each row of a node, which calls nothing if its result is only columns.
 */
#ifndef GPUJOIN_MATCH_PROJECT_H
#define GPUJOIN_MATCH_PROJECT_H

#include "executor/executor.h"
#include "nodes/memnodes.h"

#include "executor/match/matcher.h"

/* ResetExprContext(), which most rows give nothing to do. */
static inline void
gj_reset_row_memory(ExprContext *context)
{
	MemoryContext memory = context->ecxt_per_tuple_memory;

	if (!memory->isReset || memory->firstchild != NULL)
		MemoryContextReset(memory);
}

/* The node's result for the row in the scan tuple, or NULL if its filter rejects that. */
static inline TupleTableSlot *
gj_matcher_project(GjMatcher *matcher)
{
	PlanState *state = &matcher->css.ss.ps;
	const TupleTableSlot *scan_tuple = matcher->css.ss.ss_ScanTupleSlot;
	TupleTableSlot *result = state->ps_ResultTupleSlot;
	const int *columns = matcher->result_columns;

	if (!ExecQual(state->qual, state->ps_ExprContext))
	{
		InstrCountFiltered1(state, 1);
		return NULL;
	}

	/* Otherwise the slot holds the last row and owns nothing, so only the values have to change. */
	if (columns == NULL || TTS_EMPTY(result) || TTS_SHOULDFREE(result))
		return ExecProject(state->ps_ProjInfo);
	for (int i = 0, count = result->tts_nvalid; i < count; i++)
	{
		result->tts_values[i] = scan_tuple->tts_values[columns[i]];
		result->tts_isnull[i] = scan_tuple->tts_isnull[columns[i]];
	}
	return result;
}

#endif
