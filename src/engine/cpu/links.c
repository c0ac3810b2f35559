/*
 * links.c
 *		Union-find among the rows of a probe, in place of returning every pair.
 *
 * The vertices are the build's rows in their order, and then the probe's unless the join is
 * symmetric. Rows that are near each other are thus near in the forest too.
 */
#include "engine/cpu/links.h"

/* With fewer rows than these, filtering is as quick as asking the forest. */
#define MIN_PICKS 4
#define MIN_SKIPPED_ROWS 32

static uint32_t
probe_vertex(const GjCpuProbe *cpu_probe, int64_t row)
{
	return row + (cpu_probe->frame.join->symmetric ? 0 : cpu_probe->orders.build->count);
}

GjParent *
gj_links_forest(const GjCpuProbe *cpu_probe)
{
	return gj_forest_create(cpu_probe->run, cpu_probe->frame.join->threads,
							probe_vertex(cpu_probe, cpu_probe->orders.probe->count));
}

/* Sets only grow, so rows that have had the same root are connected, whoever has it now. */
void
gj_links_narrow(const GjWorker *worker, GjPicks picks, int64_t *begin, int64_t *end)
{
	GjParent *forest = worker->cpu_probe->forest;
	uint32_t tile = probe_vertex(worker->cpu_probe, worker->sieve.tile.first);
	uint32_t root;
	int64_t first = *begin;
	int64_t stop;

	if (picks.count < MIN_PICKS || *end - *begin < MIN_SKIPPED_ROWS)
		return;
	root = gj_forest_root(forest, tile + picks.rows[0]);
	for (int i = 1; i < picks.count; i++)
		if (gj_forest_root(forest, tile + picks.rows[i]) != root)
			return;

	while (first < *end && gj_forest_root(forest, first) == root)
		first++;
	stop = first;
	for (int64_t row = first; row < *end && row < stop + MIN_SKIPPED_ROWS; row++)
		stop = gj_forest_root(forest, row) != root ? row + 1 : stop;
	*begin = first;
	*end = stop;
}

int
gj_links_sift(const GjCpuProbe *cpu_probe, GjDoubt *doubts, int count)
{
	GjParent *forest = cpu_probe->forest;
	uint32_t probes = probe_vertex(cpu_probe, 0);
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
	const GjCpuProbe *cpu_probe = worker->cpu_probe;
	const GjJoin *join = cpu_probe->frame.join;

	for (int i = 0; i < count; i++)
	{
		const char *probe = cpu_probe->orders.probe->records[doubts[i].probe];
		const char *build = cpu_probe->orders.build->records[doubts[i].build];
		GjLink *link;

		if (distances[i] > join->eps ||
			(!join->symmetric && !gj_records_related(join, probe, build)) ||
			!gj_forest_unite(cpu_probe->forest, probe_vertex(cpu_probe, doubts[i].probe),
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
