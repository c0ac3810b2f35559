/*
 * input.h
 *		JoinInput, the leaf through which PostgreSQL's own join reads rows that a node hands it.
 *
 * Its scan tuple is the columns of one of the node's children.
 */
#ifndef GPUJOIN_NODES_ADAPTIVE_EXEC_INPUT_H
#define GPUJOIN_NODES_ADAPTIVE_EXEC_INPUT_H

#include "nodes/extensible.h"

#include "nodes/shared/exec/side.h"

extern const CustomScanMethods gj_join_input_methods;

/* Makes source the rows of the native plan's JoinInput for a side. */
extern void gj_connect_input(PlanState *native, GjSide side, GjRowSource *source);

#endif
