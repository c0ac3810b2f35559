/*
 * epsilon.c
 *		Cuts a probe for pairs, counts or links into tasks, and hands them to workers.
 */
#include "engine/cpu/grid.h"
#include "engine/cpu/links.h"
#include "engine/cpu/method.h"

/* With fewer tasks than this for each thread, the build is cut into slices as well. */
#define TASKS_PER_THREAD 16
#define MIN_SLICE_BYTES (64 << 10)

#define COUNTS_PER_PIECE 65536

typedef struct Job
{
	GjCpuProbe *cpu_probe;
	int64_t slices;
	int64_t slice_rows;
	GjCrew crew;
} Job;

static void
run_task(void *context, int thread, int64_t task, int64_t next_task)
{
	Job *job = context;
	const GjCpuProbe *cpu_probe = job->cpu_probe;
	int64_t first_probe = task / job->slices * cpu_probe->frame.tile_rows;
	int64_t begin = cpu_probe->panels.begin + task % job->slices * job->slice_rows;
	int64_t end = gj_least(begin + job->slice_rows, cpu_probe->panels.end);
	GjWorker *worker;

	(void) next_task;
	if (cpu_probe->frame.join->symmetric)
		begin = gj_most(begin, first_probe + 1);
	if (begin >= end || (worker = gj_crew_worker(&job->crew, thread)) == NULL)
		return;
	gj_worker_begin_task(worker, first_probe, cpu_probe->frame.tile_rows, begin, end);
	cpu_probe->method->probe(worker);
	gj_worker_end_task(worker);
}

/* Matches every probe row with the build rows that the panels hold. */
static bool
match_panels(Job *job)
{
	const GjCpuProbe *cpu_probe = job->cpu_probe;
	const GjFrame *frame = &cpu_probe->frame;
	int64_t probes = cpu_probe->orders.probe->count;
	int64_t builds = cpu_probe->panels.end - cpu_probe->panels.begin;
	int64_t tiles = (probes - 1) / frame->tile_rows + 1;
	int threads = gj_useful_threads(cpu_probe, builds);

	job->slices = threads == 1
					  ? 1
					  : 1 + gj_least((int64_t) threads * TASKS_PER_THREAD / tiles,
									 builds * frame->axes * frame->slot_bytes / MIN_SLICE_BYTES);
	job->slice_rows = ((builds - 1) / job->slices / GJ_LEAF_ROWS + 1) * GJ_LEAF_ROWS;
	return gj_parallel_match(cpu_probe->run, threads, tiles * job->slices,
							 (double) builds / (double) cpu_probe->orders.build->count, run_task,
							 job);
}

/* Matches the whole build, making its images in portions if the index has none. */
static bool
match_portions(Job *job)
{
	GjCpuProbe *cpu_probe = job->cpu_probe;
	GjPanels *panels = &cpu_probe->panels;
	int64_t count = cpu_probe->orders.build->count;
	int64_t portion_rows = cpu_probe->index->portion_rows;

	if (panels->slots != NULL)
		return match_panels(job);
	panels->slots = gj_run_alloc(cpu_probe->run, gj_panels_bytes(&cpu_probe->frame, portion_rows));
	for (; panels->begin < count && !gj_run_stopped(cpu_probe->run); panels->begin = panels->end)
	{
		panels->end = gj_least(panels->begin + portion_rows, count);
		if (gj_panels_fill(cpu_probe->run, &cpu_probe->frame, cpu_probe->orders.build, panels))
			match_panels(job);
	}
	gj_run_free(cpu_probe->run, panels->slots);
	return !gj_run_stopped(cpu_probe->run);
}

/* Outputs one count, except a zero in a counted join. Returns false if the run was stopped. */
static bool
return_count(const GjJoin *join, GjOutput *output, GjCount count)
{
	void *row;

	if (join->counted && count.neighbors == 0)
		return true;
	if ((row = gj_output_row(output, gj_result_bytes(join->kind))) == NULL)
		return false;
	if (join->counted)
		*(GjMatch *) row = gj_count_match(count.id, count.neighbors);
	else
		*(GjCount *) row = count;
	return true;
}

static void
return_counts(void *context, int thread, int64_t begin, int64_t end)
{
	Job *job = context;
	const GjCpuProbe *cpu_probe = job->cpu_probe;
	GjWorker *worker = gj_crew_worker(&job->crew, thread);
	int64_t pairs = 0;

	/* A filter that counts sees no ids, so each row that met itself was counted. */
	bool itself = cpu_probe->frame.counting && gj_join_meets_itself(cpu_probe->frame.join);

	for (int64_t row = begin; row < end && worker != NULL; row++)
	{
		GjCount count = {gj_record_id(cpu_probe->orders.probe->records[row]),
						 atomic_load_explicit(&cpu_probe->counts[row], memory_order_relaxed) -
							 itself};

		if (!return_count(cpu_probe->frame.join, &worker->output, count))
			break;
		pairs += count.neighbors;
	}
	gj_run_count_unreturned(cpu_probe->run, pairs);
}

static void
clear_counts(void *context, int thread, int64_t begin, int64_t end)
{
	_Atomic uint32_t *counts = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
		atomic_init(&counts[row], 0);
}

static void
count_neighbors(Job *job)
{
	GjCpuProbe *cpu_probe = job->cpu_probe;
	int threads = cpu_probe->frame.join->threads;
	int64_t rows = cpu_probe->orders.probe->count;

	cpu_probe->counts = gj_run_alloc(cpu_probe->run, rows * sizeof(*cpu_probe->counts));
	if (cpu_probe->counts != NULL &&
		gj_parallel_for(cpu_probe->run, threads, rows, 4 * COUNTS_PER_PIECE, clear_counts,
						(void *) cpu_probe->counts) &&
		match_portions(job))
		gj_parallel_for(cpu_probe->run, threads, rows, COUNTS_PER_PIECE, return_counts, job);
	gj_run_free(cpu_probe->run, (void *) cpu_probe->counts);
}

static void
link_rows(Job *job)
{
	GjCpuProbe *cpu_probe = job->cpu_probe;

	cpu_probe->forest = gj_links_forest(cpu_probe);
	if (cpu_probe->forest != NULL)
		match_portions(job);
	gj_run_free(cpu_probe->run, (void *) cpu_probe->forest);
}

void
gj_epsilon_probe(GjCpuProbe *cpu_probe)
{
	Job job = {.cpu_probe = cpu_probe, .crew = {.cpu_probe = cpu_probe}};
	GjStencil stencil;

	gj_stencil_init(&stencil, &cpu_probe->frame.plan->grid, cpu_probe->frame.join->symmetric);
	cpu_probe->stencil = &stencil;
	if (cpu_probe->frame.join->kind == GJ_JOB_COUNTS || cpu_probe->frame.join->counted)
		count_neighbors(&job);
	else if (cpu_probe->frame.join->kind == GJ_JOB_LINKS)
		link_rows(&job);
	else
		match_portions(&job);
	gj_crew_dismiss(&job.crew);
	cpu_probe->stencil = NULL;
}
