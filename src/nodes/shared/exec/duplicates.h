/*
 * duplicates.h
 *		Leaving out the inner rows that only repeat a position which enough others have.
 *
 * No index can tell such rows apart, so every outer row near them would meet them all. A node may
 * leave them out if it wants at most k rows for an outer row, and chooses by nothing but the
 * distance, the group and GJ_KEYS_DIFFERENT.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_DUPLICATES_H
#define GPUJOIN_NODES_SHARED_EXEC_DUPLICATES_H

#include "nodes/shared/exec/store.h"

typedef struct GjDuplicateFilter GjDuplicateFilter;

/* Makes a filter in its own memory context. Positions must be aligned and padded to 8 bytes. */
extern GjDuplicateFilter *gj_duplicate_filter_create(int64 k, bool keyed, size_t position_bytes);
extern void gj_duplicate_filter_destroy(GjDuplicateFilter *duplicates);

/* False if enough rows with this position and group are kept already. On true, keep the row. */
extern bool gj_duplicate_filter_admit(GjDuplicateFilter *duplicates, const void *position,
									  GjStoredRow codes);

#endif
