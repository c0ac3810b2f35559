/*
 * project.h
 *		Filtering and projecting a node's result row, by a plain copy if it is only columns.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_PROJECT_H
#define GPUJOIN_NODES_SHARED_EXEC_PROJECT_H

#include "executor/executor.h"
#include "nodes/memnodes.h"

#include "nodes/shared/exec/join_state.h"
#include "support/compat.h"

/* ResetExprContext(), without the call if nothing has been allocated. */
static inline void
gj_reset_row_memory(ExprContext *context)
{
	MemoryContext memory = context->ecxt_per_tuple_memory;

	if (!memory->isReset || memory->firstchild != NULL)
		MemoryContextReset(memory);
}

/* Whether the result is only columns, and its slot holds an earlier row and owns nothing. */
static inline bool
gj_join_state_can_copy(const GjJoinState *join_state)
{
	const TupleTableSlot *result = join_state->css.ss.ps.ps_ResultTupleSlot;

	return join_state->result_columns != NULL && !TTS_EMPTY(result) && !TTS_SHOULDFREE(result);
}

/* Copies every result column, since a parent's trigger may have changed the last row in place. */
static inline TupleTableSlot *
gj_join_state_copy_result(GjJoinState *join_state)
{
	TupleTableSlot *result = join_state->css.ss.ps.ps_ResultTupleSlot;
	const TupleTableSlot from = *join_state->css.ss.ss_ScanTupleSlot;
	const TupleTableSlot to = *result;
	const int *columns = join_state->result_columns;

	Assert(columns != NULL);
	for (int i = 0; i < to.tts_nvalid; i++)
	{
		int column = columns[i];

		to.tts_values[i] = from.tts_values[column];
		to.tts_isnull[i] = from.tts_isnull[column];
	}
	return result;
}

/* The node's result for the row in the scan tuple, or NULL if its filter rejects that. */
static inline TupleTableSlot *
gj_join_state_project(GjJoinState *join_state)
{
	PlanState *state = &join_state->css.ss.ps;

	if (!ExecQual(state->qual, state->ps_ExprContext))
	{
		InstrCountFiltered1(state, 1);
		return NULL;
	}
	return gj_join_state_can_copy(join_state) ? gj_join_state_copy_result(join_state)
											  : ExecProject(state->ps_ProjInfo);
}

#endif
