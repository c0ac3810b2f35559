/*
 * scan_prefetch.h
 *		Bringing a page's rows into the CPU's cache as a sequential scan comes to it.
 *
 * Rows lie in a page from its end backwards, and the processor does not foresee that well. Without
 * help, up to half the time of reading a cached table goes to waiting for one row after another.
 */
#ifndef GPUJOIN_SUPPORT_SCAN_PREFETCH_H
#define GPUJOIN_SUPPORT_SCAN_PREFETCH_H

#include "executor/tuptable.h"
#include "nodes/execnodes.h"

extern void gj_prefetch_later_rows(Buffer buffer, const ItemPointerData *row);

/*
 * Call after each row of a plan, with a *last that is InvalidBuffer at first. Does nothing unless
 * the plan scans a table, or its partitions.
 */
static inline void
gj_prefetch_for_scan(const PlanState *plan, Buffer *last)
{
	const AppendState *append = (const AppendState *) plan;
	const BufferHeapTupleTableSlot *row;

	if (IsA(plan, AppendState) && append->as_whichplan >= 0 &&
		append->as_whichplan < append->as_nplans)
		plan = append->appendplans[append->as_whichplan];
	if (!IsA(plan, SeqScanState))
		return;
	row = (const BufferHeapTupleTableSlot *) ((const ScanState *) plan)->ss_ScanTupleSlot;
	if (!TTS_IS_BUFFERTUPLE(&row->base.base) || likely(row->buffer == *last))
		return;
	*last = row->buffer;
	if (row->buffer != InvalidBuffer)
		gj_prefetch_later_rows(row->buffer, &row->base.base.tts_tid);
}

#endif
