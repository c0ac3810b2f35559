/*
 * groups.h
 *		A store's rows in the order of their groups, for pairs that the engine does not find.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_GROUPS_H
#define GPUJOIN_NODES_SHARED_EXEC_GROUPS_H

#include "nodes/shared/exec/store.h"

typedef struct GjGroupedRow
{
	int64 group;
	int64 handle;
	int64 note; /* for the caller; 0 at first */
} GjGroupedRow;

typedef struct GjGroupedRows
{
	GjGroupedRow *rows; /* NULL until they are listed */
	int64 count;
} GjGroupedRows;

/* Lists the rows of the classes from first to last, in a memory context. The store's job pays. */
extern GjGroupedRows gj_list_by_group(GjStore *store, GjRowClass first, GjRowClass last,
									  MemoryContext context);

/* The part of a list that has one group. */
extern GjGroupedRows gj_rows_of_group(GjGroupedRows all, int64 group);

#endif
