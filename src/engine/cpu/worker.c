/*
 * worker.c
 *		Filtering, rechecking, and returning, counting, ranking or linking pairs.
 */
#include "engine/cpu/worker.h"

#include <assert.h>

#include "engine/cpu/links.h"

/* Effort is counted in filtered axes. This much takes well under a millisecond. */
#define EFFORT_BETWEEN_LOOKS (1 << 21)
#define RECHECK_EFFORT 8

void
gj_worker_spend(GjWorker *worker, int64_t effort)
{
	worker->effort += effort;
	if (worker->effort < EFFORT_BETWEEN_LOOKS)
		return;
	worker->effort = 0;
	worker->stopped = gj_run_stopped(worker->cpu_probe->run);
	gj_output_offer(&worker->output);
}

static inline void
return_pair(GjWorker *worker, int64_t left_id, int64_t right_id, double distance)
{
	GjMatch *match = gj_output_row(&worker->output, sizeof(GjMatch));

	if (match == NULL)
	{
		worker->stopped = true;
		return;
	}
	*match = (GjMatch){left_id, right_id, distance};
	worker->pairs++;
}

/* A symmetric join has met the pair once, and it belongs to the smaller id or to both. */
static inline void
count_symmetric_pair(GjWorker *worker, GjRelation relation, GjDoubt pair, bool probe_is_smaller)
{
	bool both = relation == GJ_RELATION_DIFFERENT;

	worker->sieve.tile_counts[pair.probe - worker->sieve.tile.first] += both || probe_is_smaller;
	if (both || !probe_is_smaller)
		atomic_fetch_add_explicit(&worker->cpu_probe->counts[pair.build], 1, memory_order_relaxed);
}

static void
accept_pairs(GjWorker *worker, const GjDoubt *doubts, const double *distances, int count)
{
	const GjCpuProbe *cpu_probe = worker->cpu_probe;
	const GjJoin join = *cpu_probe->frame.join;
	const char **probes = cpu_probe->orders.probe->records;
	const char **builds = cpu_probe->orders.build->records;

	for (int i = 0; i < count && !worker->stopped; i++)
	{
		const char *probe = probes[doubts[i].probe];
		const char *build = builds[doubts[i].build];
		int64_t probe_id = gj_record_id(probe);
		int64_t build_id = gj_record_id(build);

		if (distances[i] > gj_record_eps(&join, probe))
			continue;
		if (join.kind == GJ_JOB_COUNTS)
		{
			worker->sieve.tile_counts[doubts[i].probe - worker->sieve.tile.first] +=
				cpu_probe->frame.counting || gj_relation_holds(join.relation, probe_id, build_id);
			if (join.symmetric)
				atomic_fetch_add_explicit(&cpu_probe->counts[doubts[i].build], 1,
										  memory_order_relaxed);
		}
		else if (join.symmetric && join.counted)
			count_symmetric_pair(worker, join.relation, doubts[i], probe_id < build_id);
		else if (join.symmetric)
		{
			/* Without a branch, which would go either way at random. */
			int64_t swap = (probe_id ^ build_id) & -(int64_t) (probe_id > build_id);

			return_pair(worker, probe_id ^ swap, build_id ^ swap, distances[i]);
			if (join.relation == GJ_RELATION_DIFFERENT)
				return_pair(worker, build_id ^ swap, probe_id ^ swap, distances[i]);
		}
		else if (join.counted && gj_record_is_sure(&join, probe, distances[i]))
			worker->sieve.tile_counts[doubts[i].probe - worker->sieve.tile.first] +=
				gj_records_related(&join, probe, build);
		else if (gj_records_related(&join, probe, build))
			return_pair(worker, probe_id, build_id, distances[i]);
	}
}

static void
accept_neighbors(GjWorker *worker, const GjDoubt *doubts, const double *distances, int count)
{
	const GjJoin join = *worker->cpu_probe->frame.join;
	const char **probes = worker->cpu_probe->orders.probe->records;
	const char **builds = worker->cpu_probe->orders.build->records;

	for (int i = 0; i < count; i++)
	{
		const char *probe = probes[doubts[i].probe];
		const char *build = builds[doubts[i].build];
		uint32_t tile_index = doubts[i].probe - worker->sieve.tile.first;

		if (distances[i] <= gj_record_eps(&join, probe) &&
			gj_records_related(&join, probe, build) &&
			gj_heap_offer(&worker->heaps[tile_index], (GjEntry){distances[i], gj_record_id(build)}))
			worker->narrowed.words[tile_index / 64] |= (uint64_t) 1 << tile_index % 64;
	}
}

void
gj_worker_recheck(GjWorker *worker)
{
	GjSieve *sieve = &worker->sieve;
	const GjCpuProbe *cpu_probe = worker->cpu_probe;
	double distances[GJ_RECHECK_PAIRS];

	for (int done = 0; done < sieve->doubt_count && !worker->stopped; done += GJ_RECHECK_PAIRS)
	{
		GjDoubt *doubts = sieve->doubts + done;
		int taken = (int) gj_least(sieve->doubt_count - done, GJ_RECHECK_PAIRS);
		int count = cpu_probe->forest != NULL ? gj_links_sift(cpu_probe, doubts, taken) : taken;

		cpu_probe->kernels.recheck(cpu_probe->frame.join, cpu_probe->orders, doubts, count,
								   distances);
		if (worker->heaps != NULL)
			accept_neighbors(worker, doubts, distances, count);
		else if (cpu_probe->forest != NULL)
			gj_links_accept(worker, doubts, distances, count);
		else
			accept_pairs(worker, doubts, distances, count);
		worker->rechecks += count;
		gj_worker_spend(worker, (int64_t) taken * (cpu_probe->frame.axes + 16) * RECHECK_EFFORT);
	}
	sieve->doubt_count = 0;
}

static_assert(offsetof(GjWorker, sieve) == 0, "settle() casts a sieve to its worker");

/* Rechecks the doubts, and narrows the radius of each row whose heap has changed. */
static void
settle(GjSieve *sieve)
{
	GjWorker *worker = (GjWorker *) sieve;

	gj_worker_recheck(worker);
	for (int word = 0; word < GJ_MAX_TILE_ROWS / 64; word++)
		for (uint64_t *left = &worker->narrowed.words[word]; *left != 0; *left &= *left - 1)
		{
			int tile_index = word * 64 + __builtin_ctzll(*left);

			gj_tile_set_eps(sieve->frame, &sieve->tile, tile_index,
							gj_heap_last(&worker->heaps[tile_index]).distance);
		}
}

static GjWorker *
create_worker(const GjCpuProbe *cpu_probe)
{
	size_t own_bytes = (sizeof(GjWorker) / GJ_LINE_BYTES + 1) * GJ_LINE_BYTES;
	GjWorker *worker = gj_run_alloc(cpu_probe->run, own_bytes + gj_tile_bytes(&cpu_probe->frame));

	if (worker == NULL)
		return NULL;
	memset(&worker->sieve, 0, offsetof(GjSieve, doubts));
	worker->sieve.frame = &cpu_probe->frame;
	worker->sieve.panels = &cpu_probe->panels;
	worker->sieve.tile = gj_tile_at(&cpu_probe->frame, (char *) worker + own_bytes);
	worker->sieve.triangle = cpu_probe->frame.join->symmetric;
	worker->sieve.build_counts = cpu_probe->frame.join->symmetric ? cpu_probe->counts : NULL;
	worker->sieve.settle = settle;
	worker->sieve.enough_doubts = GJ_ENOUGH_DOUBTS;
	worker->heaps = NULL;
	worker->narrowed = (GjTileMask){{0}};
	worker->cpu_probe = cpu_probe;
	worker->output = (GjOutput){.run = cpu_probe->run};
	worker->stopped = false;
	worker->effort = worker->candidates = worker->rechecks = worker->pairs = 0;
	for (int i = 0; i < GJ_MAX_TILE_ROWS; i++)
		worker->every_row[i] = i;
	return worker;
}

GjWorker *
gj_crew_worker(GjCrew *crew, int thread)
{
	if (crew->workers[thread] == NULL)
		crew->workers[thread] = create_worker(crew->cpu_probe);
	return crew->workers[thread];
}

void
gj_crew_dismiss(GjCrew *crew)
{
	for (int thread = 0; thread < GJ_MAX_THREADS; thread++)
		if (crew->workers[thread] != NULL)
		{
			gj_output_flush(&crew->workers[thread]->output);
			gj_run_free(crew->cpu_probe->run, crew->workers[thread]->heaps);
			gj_run_free(crew->cpu_probe->run, crew->workers[thread]);
		}
}

void
gj_worker_begin_task(GjWorker *worker, int64_t first_probe, int probes, int64_t build_begin,
					 int64_t build_end)
{
	const GjCpuProbe *cpu_probe = worker->cpu_probe;
	GjTile *tile = &worker->sieve.tile;

	assert(first_probe < cpu_probe->orders.probe->count && probes <= cpu_probe->frame.tile_rows);
	worker->build_begin = build_begin;
	worker->build_end = build_end;
	if (tile->count > 0 && tile->first == first_probe && worker->heaps == NULL)
		return;
	tile->first = first_probe;
	tile->count = (int) gj_least(probes, cpu_probe->orders.probe->count - first_probe);
	gj_tile_fill(&cpu_probe->frame, cpu_probe->orders, &cpu_probe->panels, tile);
	if (worker->heaps == NULL)
		return;

	/* A kNN join rechecks early, since each recheck may narrow a radius and spare later doubts. */
	worker->sieve.enough_doubts = (int) gj_least(16 + 4 * tile->count, GJ_ENOUGH_DOUBTS);
	worker->narrowed = (GjTileMask){{0}};
	for (int i = 0; i < tile->count; i++)
	{
		worker->heaps[i].count = 0;
		worker->heaps[i].ordered = false;
	}
}

void
gj_worker_end_task(GjWorker *worker)
{
	const GjCpuProbe *cpu_probe = worker->cpu_probe;
	GjSieve *sieve = &worker->sieve;

	gj_worker_recheck(worker);
	for (int i = 0; cpu_probe->counts != NULL && i < sieve->tile.count; i++)
		if (sieve->tile_counts[i] != 0)
		{
			atomic_fetch_add_explicit(&cpu_probe->counts[sieve->tile.first + i],
									  sieve->tile_counts[i], memory_order_relaxed);
			sieve->tile_counts[i] = 0;
		}
	gj_run_count(cpu_probe->run, worker->candidates, worker->rechecks, worker->pairs);
	worker->candidates = worker->rechecks = worker->pairs = 0;
	gj_output_offer(&worker->output);
}

/* How many pairs the filter has to decide. */
static int64_t
count_candidates(const GjSieve *sieve, GjPicks picks, int64_t begin, int64_t end)
{
	int64_t candidates = picks.count * (end - begin);

	for (int i = picks.count - 1;
		 sieve->triangle && i >= 0 && sieve->tile.first + picks.rows[i] >= begin; i--)
		candidates -= gj_least(sieve->tile.first + picks.rows[i] + 1, end) - begin;
	return candidates;
}

void
gj_worker_match(GjWorker *worker, GjPicks picks, int64_t begin, int64_t end)
{
	const GjCpuProbe *cpu_probe = worker->cpu_probe;
	GjSieve *sieve = &worker->sieve;
	int64_t effort_per_row = (int64_t) (picks.count + 4) * (cpu_probe->frame.axes + 4);

	begin = gj_most(begin, worker->build_begin);
	end = gj_least(end, worker->build_end);
	if (sieve->triangle)
		begin = gj_most(begin, sieve->tile.first + picks.rows[0] + 1);
	while (begin < end && !worker->stopped)
	{
		int64_t first = begin;
		int64_t stop = end;

		/* A long range goes in pieces, which end on whole strips. */
		if ((end - begin) * effort_per_row > EFFORT_BETWEEN_LOOKS)
			stop = gj_least(end, ((begin + EFFORT_BETWEEN_LOOKS / effort_per_row) | 31) + 1);
		if (cpu_probe->forest != NULL)
			gj_links_narrow(worker, picks, &first, &stop);
		cpu_probe->kernels.filter(sieve, picks, first, stop);
		worker->candidates += count_candidates(sieve, picks, first, stop);
		gj_worker_spend(worker, (stop - begin) * effort_per_row);
		if (worker->effort == 0)
			settle(sieve);
		begin = stop;
	}
}
