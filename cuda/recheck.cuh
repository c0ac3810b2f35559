/*
 * recheck.cuh
 *		Decides candidates in float64.
 */
#pragma once

#include "cuda/filter.cuh"

namespace gj
{

/*
 * Decides the candidates of a slice. Pairs are added to findings.counts if there are any, and are
 * otherwise written to matches, which has room for matches_per_pair() of each.
 */
void recheck(const Context &context, const Stream &stream, const Sides<Table> &tables,
			 Findings findings, GjMatch *matches);

inline int
matches_per_pair(const GjJoin &join)
{
	if (join.kind == GJ_JOB_COUNTS)
		return 0;
	return join.symmetric && join.relation == GJ_RELATION_DIFFERENT ? 2 : 1;
}

/*
 * The result of counting. A join that is not symmetric has counted each row as its own neighbour,
 * which spares the filters from looking at ids, and that is taken off here.
 */
Array<GjCount> label_counts(Context &context, const Table &probe, const uint32_t *counts);

} // namespace gj
