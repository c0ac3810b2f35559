/*
 * access_method.h
 *		The functions of the index access method that lie in other files, and knowing its indexes.
 */
#ifndef GPUJOIN_INDEX_ACCESS_METHOD_H
#define GPUJOIN_INDEX_ACCESS_METHOD_H

#include "access/amapi.h"
#include "nodes/pathnodes.h"

extern IndexBuildResult *gj_build_index(Relation table, Relation index, struct IndexInfo *info);
extern void gj_build_empty_index(Relation index);

extern IndexBulkDeleteResult *gj_remove_entries(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
												IndexBulkDeleteCallback is_dead, void *context);
extern IndexBulkDeleteResult *gj_clean_index(IndexVacuumInfo *info, IndexBulkDeleteResult *stats);

/* Whether an index that the planner knows of is one of gpujoin's. */
extern bool gj_is_our_index(const IndexOptInfo *index);

/* Whether an index is gpujoin's, and may be used in this transaction's snapshots. */
extern bool gj_is_usable_index(Relation index);

#endif
