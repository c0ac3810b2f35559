/*
 * scan.c
 *		The kNN search of the scan method, which filters a probe row's whole group.
 */
#include "engine/cpu/method.h"

/* The build rows are taken in blocks that make about this many pairs. */
#define BLOCK_PAIRS 4096

/*
 * If the build rows came ever closer, as in a sorted table, every one would enter the heap. So the
 * blocks, a power of two of them, are taken in an odd step near the golden section of their number.
 * That visits each once, in a scattered order.
 */
void
gj_scan_nearest(GjWorker *worker, GjPicks picks, GjNode group)
{
	int64_t slice = worker->slice;
	int64_t slices = worker->slices;
	int64_t rows = ((int64_t) BLOCK_PAIRS / picks.count / GJ_LEAF_ROWS + 1) * GJ_LEAF_ROWS;
	int64_t first = group.begin / GJ_LEAF_ROWS * GJ_LEAF_ROWS;
	int64_t blocks = 1;
	int64_t step;

	while (first + blocks * rows < group.end)
		blocks *= 2;
	step = (int64_t) (0.6180339887 * (double) blocks) | 1;
	for (int64_t i = blocks * slice / slices; i < blocks * (slice + 1) / slices && !worker->stopped;
		 i++)
	{
		int64_t begin = first + (i * step & (blocks - 1)) * rows;

		gj_worker_match(worker, picks, gj_most(begin, group.begin),
						gj_least(begin + rows, group.end));
	}
}
