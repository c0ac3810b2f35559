/*
 * state.h
 *		Private to this folder: the state of GpuIndexScan.
 */
#ifndef GPUJOIN_NODES_INDEX_SCAN_EXEC_STATE_H
#define GPUJOIN_NODES_INDEX_SCAN_EXEC_STATE_H

#include "access/relscan.h"
#include "utils/typcache.h"

#include "columns/toast_cursor.h"
#include "index/search.h"
#include "nodes/index_scan/exec/coming.h"
#include "nodes/index_scan/exec/index_scan.h"
#include "nodes/index_scan/exec/keyed_rows.h"
#include "nodes/shared/exec/records.h"

/* What lasts for one value. */
typedef struct GjScanRun
{
	bool has_begun;
	GjIndexSearch *search; /* or NULL if the index is of no use for the value */
	GjTolerance tolerance;
	GjRadii radii;
	GjKeyedRows series;
	GjKeyedRows others;

	int64 taken;      /* usable entries */
	int64 passed;     /* rows among them that the query wants */
	GjKeyedRows seen; /* the rows that were fetched, while the table may still take over */

	bool has_left_index;
	TableScanDesc table_scan; /* gives the rest, in no order; or NULL */
} GjScanRun;

/* Searches for values that are still to come. */
typedef struct GjSearchesAhead
{
	GjComingValues *coming; /* or NULL */
	MemoryContext context;
	GjIndexSearch **list;
	int count;
	int next; /* the one after the last that was used */
	int used;
	double row_seconds; /* each one's share of the pass */
	int64 rows;         /* that were served in all */
} GjSearchesAhead;

typedef struct GjIndexScan
{
	CustomScanState css;
	GjIndexScanOptions options;
	ExprState *value;
	ExprState *key;
	ExprState *bound;
	ExprState *conditions;       /* not left to ExecScan(), as they must come before the key */
	ExprState *other_conditions; /* all but the threshold */
	bool has_called_threshold;   /* once it must be, for the errors that any call raises */
	const TypeCacheEntry *key_type;
	SortSupportData order;
	GjPositionReader reader;
	Relation index;
	IndexFetchTableData *fetching;
	GjToastCursor *toast;
	double wanted; /* entries that the next search is expected to take */
	GjSearchesAhead ahead;
	int64 searches;
	int64 uncached; /* of those that have ended */

	MemoryContext context; /* of the run */
	GjScanRun run;
} GjIndexScan;

/* rows.c. The first puts the next row in the scan tuple, or returns false. */
extern bool gj_index_scan_fetch(GjIndexScan *scan);
extern bool gj_index_scan_is_uncached(const GjIndexScan *scan);
extern void gj_index_scan_end_run(GjIndexScan *scan);

/* coming.c. A search for a usable position, in the current memory context. */
extern GjIndexSearch *gj_index_scan_search(GjIndexScan *scan, GjFormat format,
										   const void *position);

#endif
