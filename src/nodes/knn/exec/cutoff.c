/*
 * cutoff.c
 *		A heap of the n least distances, with the greatest of them on top.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/knn/exec/cutoff.h"

/* The heap then takes 32 MB. */
#define MOST_PAIRS (4 << 20)

static int
compare_distances(Datum a, Datum b, void *unused)
{
	return (DatumGetFloat8(a) > DatumGetFloat8(b)) - (DatumGetFloat8(a) < DatumGetFloat8(b));
}

void
gj_cutoff_start(GjCutoff *cutoff, int64 n, MemoryContext context)
{
	MemoryContext outer = MemoryContextSwitchTo(context);

	*cutoff = (GjCutoff){INFINITY};
	if (n > 0 && n <= MOST_PAIRS)
		cutoff->lowest = binaryheap_allocate((int) n, compare_distances, NULL);
	MemoryContextSwitchTo(outer);
}

void
gj_cutoff_note(GjCutoff *cutoff, double distance)
{
	binaryheap *lowest = cutoff->lowest;

	if (!(distance < cutoff->radius))
		return;
	if (lowest->bh_size < lowest->bh_space)
		binaryheap_add(lowest, Float8GetDatum(distance));
	else
		binaryheap_replace_first(lowest, Float8GetDatum(distance));
	if (lowest->bh_size == lowest->bh_space)
		cutoff->radius = DatumGetFloat8(binaryheap_first(lowest));
}
