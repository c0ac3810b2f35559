/*
 * cpu.c
 *		An epsilon join on CPU threads: order the rows, make images, and hand out tasks.
 */
#include "engine/cpu/cpu.h"

#include <stdio.h>

#include "engine/cpu/directory.h"
#include "engine/cpu/grid.h"
#include "engine/parallel.h"

/* Images may always take this much, and otherwise as much as the input. */
#define MIN_IMAGE_BYTES ((int64_t) 16 << 20)

/* With fewer tasks than this for each thread, the build is cut into slices as well. */
#define TASKS_PER_THREAD 16
#define MIN_SLICE_BYTES (64 << 10)

/* Filtering this many axes takes about as long as starting a few threads. */
#define AXES_PER_THREAD 4e6

#define COUNTS_PER_PIECE 65536

typedef struct Job
{
	GjMatcher matcher;
	GjStencil stencil;
	GjTree tree;
	int64_t slices;
	int64_t slice_rows;
	GjWorker *workers[GJ_MAX_THREADS]; /* made on first use */
} Job;

static GjWorker *
worker_of(Job *job, int thread)
{
	if (job->workers[thread] == NULL)
		job->workers[thread] = gj_worker_create(&job->matcher);
	return job->workers[thread];
}

static void
run_task(void *context, int thread, int64_t task, int64_t next_task)
{
	Job *job = context;
	const GjMatcher *matcher = &job->matcher;
	int64_t first_probe = task / job->slices * matcher->frame.tile_rows;
	int64_t begin = matcher->panels.begin + task % job->slices * job->slice_rows;
	int64_t end = gj_least(begin + job->slice_rows, matcher->panels.end);
	GjWorker *worker;

	(void) next_task;
	if (matcher->frame.join->symmetric)
		begin = gj_most(begin, first_probe + 1);
	if (begin >= end || (worker = worker_of(job, thread)) == NULL)
		return;
	gj_worker_begin_task(worker, first_probe, begin, end);
	if (matcher->frame.box_axes > 0)
		gj_directory_match(&job->tree, worker);
	else
		gj_grid_match(&job->stencil, worker);
	gj_worker_end_task(worker);
}

/* Matches every probe row with the build rows that the panels hold. */
static bool
match_panels(Job *job)
{
	const GjMatcher *matcher = &job->matcher;
	const GjFrame *frame = &matcher->frame;
	int64_t probes = matcher->orders.probe->count;
	int64_t builds = matcher->panels.end - matcher->panels.begin;
	int64_t tiles = (probes - 1) / frame->tile_rows + 1;
	int threads = (int) fmin(frame->join->threads, 1 + (double) (probes + 16) * (double) builds *
														   frame->axes / AXES_PER_THREAD);

	job->slices = threads == 1
					  ? 1
					  : 1 + gj_least((int64_t) threads * TASKS_PER_THREAD / tiles,
									 builds * frame->axes * frame->slot_bytes / MIN_SLICE_BYTES);
	job->slice_rows = ((builds - 1) / job->slices / GJ_LEAF_ROWS + 1) * GJ_LEAF_ROWS;
	return gj_parallel_for(matcher->run, threads, tiles * job->slices, 1, run_task, job);
}

/* Images can be wider than the input, so the build may be taken in a few slabs. */
static bool
match_slabs(Job *job)
{
	GjMatcher *matcher = &job->matcher;
	const GjFrame *frame = &matcher->frame;
	const GjJoin *join = frame->join;
	GjPanels *panels = &matcher->panels;
	int64_t count = join->build.count;
	int64_t budget = gj_most(count * (int64_t) join->stride / 8 * 9, MIN_IMAGE_BYTES);
	int64_t slabs = ((int64_t) gj_panels_bytes(frame, count) - 1) / budget + 1;
	int64_t slab_rows = ((count - 1) / slabs / GJ_LINE_BYTES + 1) * GJ_LINE_BYTES;

	panels->slots = gj_run_alloc(matcher->run, gj_panels_bytes(frame, gj_least(slab_rows, count)));
	if (panels->slots == NULL)
		return false;
	for (panels->begin = 0; panels->begin < count; panels->begin = panels->end)
	{
		panels->end = gj_least(panels->begin + slab_rows, count);
		if (!gj_panels_fill(matcher->run, frame, matcher->orders.build, panels))
			return false;
		if (panels->begin == 0)
			gj_run_phase(matcher->run, GJ_PHASE_MATCH);
		if (!match_panels(job))
			return false;
	}
	return true;
}

static void
return_counts(void *context, int thread, int64_t begin, int64_t end)
{
	Job *job = context;
	const GjMatcher *matcher = &job->matcher;
	GjWorker *worker = worker_of(job, thread);
	int64_t pairs = 0;

	/* A filter that counts sees no ids, so each row that met itself was counted. */
	bool itself = matcher->frame.counting && !matcher->frame.join->symmetric;

	for (int64_t row = begin; row < end && worker != NULL; row++)
	{
		GjCount *count = gj_output_row(&worker->output, sizeof(GjCount));

		if (count == NULL)
			break;
		count->id = gj_record_id(matcher->orders.probe->records[row]);
		count->neighbors =
			atomic_load_explicit(&matcher->counts[row], memory_order_relaxed) - itself;
		pairs += count->neighbors;
	}
	gj_run_count(matcher->run, 0, 0, pairs);
}

static void
clear_counts(void *context, int thread, int64_t begin, int64_t end)
{
	_Atomic uint32_t *counts = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
		atomic_init(&counts[row], 0);
}

static bool
build_index(Job *job)
{
	static const GjGrid no_grid = {.sort_axis = -1};
	GjMatcher *matcher = &job->matcher;
	const GjFrame *frame = &matcher->frame;
	const GjGrid *grid = frame->plan->method == GJ_METHOD_GRID ? &frame->plan->grid : &no_grid;
	GjOrders *orders = &matcher->orders;

	gj_stencil_init(&job->stencil, grid, frame->join->symmetric);
	if (!gj_order_rows(matcher->run, frame->join, frame->plan, grid, orders))
		return false;
	return frame->box_axes == 0 || (gj_tree_build(matcher->run, frame, orders->build, &job->tree) &&
									(orders->probe == orders->build ||
									 gj_tree_build(matcher->run, frame, orders->probe, NULL)));
}

static void
count_neighbors(Job *job)
{
	GjMatcher *matcher = &job->matcher;
	int threads = matcher->frame.join->threads;
	int64_t rows = matcher->orders.probe->count;

	matcher->counts = gj_run_alloc(matcher->run, rows * sizeof(*matcher->counts));
	if (matcher->counts != NULL &&
		gj_parallel_for(matcher->run, threads, rows, 4 * COUNTS_PER_PIECE, clear_counts,
						(void *) matcher->counts) &&
		match_slabs(job))
		gj_parallel_for(matcher->run, threads, rows, COUNTS_PER_PIECE, return_counts, job);
}

void
gj_cpu_join(GjRun *run, const GjJoin *join, const GjPlan *plan)
{
	Job job = {.matcher = {.run = run, .frame = gj_frame(join, plan)}};
	char filter[GJ_NAME_BYTES];

	job.matcher.kernels = gj_kernels(&job.matcher.frame);
	snprintf(filter, sizeof(filter), "%s (%s)", gj_frame_arithmetic(&job.matcher.frame),
			 job.matcher.kernels.name);
	gj_run_name_filter(run, filter);

	gj_run_phase(run, GJ_PHASE_BUILD);
	if (!build_index(&job))
		return;
	if (join->kind == GJ_JOB_COUNTS)
		count_neighbors(&job);
	else
		match_slabs(&job);
	for (int thread = 0; thread < GJ_MAX_THREADS; thread++)
		if (job.workers[thread] != NULL)
			gj_output_flush(&job.workers[thread]->output);
}
