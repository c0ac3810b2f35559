/*
 * pair_count.c
 *		Choosing the cheapest job that gives the counts, and adding up what it returns.
 */
#include "postgres.h"

#include "nodes/function/exec/pair_count.h"

/* GJ_JOB_COUNTS is the faster where it will do: it measures only pairs close to eps. */
void
gj_pair_count_request(GjPairCount *count, GjSpec *spec)
{
	bool of_neighbors = (spec->flags & (GJ_SELF_JOIN | GJ_INCLUDE_SELF)) == GJ_SELF_JOIN;
	bool both_directions = (spec->flags & GJ_BOTH_DIRECTIONS) != 0;

	count->met_twice = of_neighbors && !both_directions && !count->by_left_id && spec->parts == 1;
	if (count->met_twice || (of_neighbors && both_directions))
		spec->kind = GJ_JOB_COUNTS;
	else
		spec->flags |= GJ_COUNTED;
}

const char *
gj_pair_count_next(GjPairCount *count, GjResultStream *join)
{
	bool of_neighbors = join->kind == GJ_JOB_COUNTS;
	int64 pairs = 0;
	const char *row;

	while ((pairs == 0 || !count->by_left_id) && (row = gj_results_next(join)) != NULL)
	{
		const GjCount *neighbors = (const GjCount *) row;
		const GjMatch *match = (const GjMatch *) row;

		count->row.left_id = of_neighbors ? neighbors->id : match->left_id;
		pairs += of_neighbors ? Max(neighbors->neighbors, 0) : match->right_id;
	}
	Assert(!count->met_twice || of_neighbors);
	count->row.right_id = count->met_twice ? pairs / 2 : pairs;
	return pairs > 0 ? (const char *) &count->row : NULL;
}

GjStats
gj_pair_count_stats(const GjPairCount *count, GjStats stats)
{
	if (count->met_twice)
	{
		stats.pairs /= 2;
		stats.counted /= 2;
	}
	return stats;
}
