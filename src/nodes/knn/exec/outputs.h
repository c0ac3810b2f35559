/*
 * outputs.h
 *		The columns of the subquery that GpuKnnJoin stands for, at the end of its scan tuple.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_OUTPUTS_H
#define GPUJOIN_NODES_KNN_EXEC_OUTPUTS_H

#include "utils/expandeddatum.h"

#include "nodes/knn/exec/exact.h"
#include "nodes/shared/exec/join_state.h"
#include "nodes/shared/exec/operand.h"

typedef struct GjOutputs
{
	int count;
	GjOperand *operands;
	Datum *values;
	bool *nulls;
	int distance;             /* the column that takes the engine's distance (exact.h), or -1 */
	bool uses[GJ_SIDE_COUNT]; /* whether the other columns, or the node's own work, need a side */
} GjOutputs;

extern void gj_outputs_init(GjOutputs *outputs, GjJoinState *join_state);

/*
 * Computes the subquery's columns for the pair in the scan tuple. If exact, the distance column
 * takes the given distance. Otherwise it is evaluated like the others, and needs both sides loaded.
 */
static inline void
gj_outputs_compute(GjOutputs *outputs, ExprContext *context, bool exact, double distance)
{
	for (int i = 0; i < outputs->count; i++)
	{
		NullableDatum datum = exact && i == outputs->distance
								  ? (NullableDatum){Float8GetDatum(distance), false}
								  : gj_evaluate(&outputs->operands[i], context);

		/* Several expressions may read the column, so none may change it in place. */
		outputs->values[i] =
			MakeExpandedObjectReadOnly(datum.value, datum.isnull, outputs->operands[i].type.length);
		outputs->nulls[i] = datum.isnull;
	}
}

#endif
