/*
 * links.c
 *		Union-find among the rows of a probe, in place of returning every pair.
 *
 * The vertices are the build's rows in their order, and then the probe's unless the join is
 * symmetric. Rows that are near each other are thus near in the forest too.
 */
#include "engine/cpu/links.h"

/* With fewer rows than this on either side, filtering is as quick as asking the forest. */
#define SKIP_ROWS 8

static uint32_t
probe_vertex(const GjMatcher *matcher, int64_t row)
{
	return row + (matcher->frame.join->symmetric ? 0 : matcher->orders.build->count);
}

GjParent *
gj_links_forest(const GjMatcher *matcher)
{
	return gj_forest_create(matcher->run, matcher->frame.join->threads,
							probe_vertex(matcher, matcher->orders.probe->count));
}

/* Sets only grow, so rows that have had the same root are connected, whoever has it now. */
int64_t
gj_links_skip(const GjWorker *worker, GjPicks picks, int64_t begin, int64_t end)
{
	GjParent *forest = worker->matcher->forest;
	uint32_t tile = probe_vertex(worker->matcher, worker->sieve.tile.first);
	uint32_t root;

	if (picks.count < SKIP_ROWS || end - begin < SKIP_ROWS)
		return begin;
	root = gj_forest_root(forest, begin);
	for (int i = 0; i < picks.count; i++)
		if (gj_forest_root(forest, tile + picks.rows[i]) != root)
			return begin;
	while (begin < end && gj_forest_root(forest, begin) == root)
		begin++;
	return begin;
}

int
gj_links_sift(const GjMatcher *matcher, GjDoubt *doubts, int count)
{
	GjParent *forest = matcher->forest;
	uint32_t probes = probe_vertex(matcher, 0);
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		GjDoubt doubt = doubts[i];

		doubts[kept] = doubt;
		kept += gj_forest_root(forest, probes + doubt.probe) != gj_forest_root(forest, doubt.build);
	}
	return kept;
}

void
gj_links_accept(GjWorker *worker, const GjDoubt *doubts, const double *distances, int count)
{
	const GjMatcher *matcher = worker->matcher;
	const GjJoin *join = matcher->frame.join;

	for (int i = 0; i < count; i++)
	{
		const char *probe = matcher->orders.probe->records[doubts[i].probe];
		const char *build = matcher->orders.build->records[doubts[i].build];
		GjLink *link;

		if (distances[i] > join->eps ||
			(!join->symmetric && !gj_records_related(join, probe, build)) ||
			!gj_forest_unite(matcher->forest, probe_vertex(matcher, doubts[i].probe),
							 doubts[i].build))
			continue;
		link = gj_output_row(&worker->output, sizeof(GjLink));
		if (link == NULL)
		{
			worker->stopped = true;
			return;
		}
		*link = (GjLink){gj_record_id(probe), gj_record_id(build)};
		worker->pairs++;
	}
}
