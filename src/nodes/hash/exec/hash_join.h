/*
 * hash_join.h
 *		GpuHashJoin, the plan node for a join on equal keys.
 *
 * The match's groups are the parts of the key. After the match, custom_private has the join type
 * (inner, left, semi or anti) and the widths of those parts, and custom_exprs has three lists of
 * conditions: the equalities, those of them that must be checked again, and all the others.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_HASH_JOIN_H
#define GPUJOIN_NODES_HASH_EXEC_HASH_JOIN_H

#include "nodes/extensible.h"

#include "nodes/shared/node_names.h"

extern const CustomScanMethods gj_hash_join_methods;

#endif
