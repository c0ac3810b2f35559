/*
 * cutoff.h
 *		A radius that shrinks, for a query that wants only the n closest pairs of the whole join.
 */
#ifndef GPUJOIN_NODES_KNN_EXEC_CUTOFF_H
#define GPUJOIN_NODES_KNN_EXEC_CUTOFF_H

#include "lib/binaryheap.h"

typedef struct GjCutoff
{
	double radius;      /* n pairs are known to lie within it; infinite until then */
	binaryheap *lowest; /* the n least distances so far; NULL if the radius is not to shrink */
} GjCutoff;

/* Begins a scan, with memory from a context. With n = 0, or a huge n, the radius never shrinks. */
extern void gj_cutoff_start(GjCutoff *cutoff, int64 n, MemoryContext context);

/* Notes a pair of the join that is at most so far apart. No pair may be noted twice. */
extern void gj_cutoff_note(GjCutoff *cutoff, double distance);

#endif
