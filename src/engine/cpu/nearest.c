/*
 * nearest.c
 *		Cuts a kNN probe into tasks, and hands them to workers.
 *
 * A task gives each of its probe rows a heap, and ends by returning them. The worker narrows a
 * row's radius to its heap, so the filters of a join within eps serve unchanged.
 */
#include <assert.h>
#include <pthread.h>

#include "engine/cpu/method.h"

/* A task has as many probe rows as fit in this many heap entries, and at least one. */
#define TASK_ENTRIES 65536
#define TASKS_PER_THREAD 4

/* Threads share an exhaustive search only if a group has about this many rows, or more. */
#define MIN_SLICED_ROWS 4096

/* In few dimensions, a search takes as long as filtering about this many rows for each neighbor. */
#define SEARCH_ROWS 1000

typedef struct Job
{
	const GjCpuProbe *cpu_probe;
	GjCrew crew;
	int64_t k;
	int task_rows;

	/* A scan with few rows cuts the build into slices, and gathers their heaps in these. */
	int64_t slices;
	GjHeap *gathered;
	pthread_mutex_t lock;
} Job;

/* Makes count empty heaps and their entries, in one allocation. NULL if the run has stopped. */
static GjHeap *
make_heaps(const Job *job, int64_t count)
{
	GjHeap *heaps =
		gj_run_alloc(job->cpu_probe->run, count * (sizeof(GjHeap) + job->k * sizeof(GjEntry)));

	for (int64_t i = 0; heaps != NULL && i < count; i++)
		heaps[i] = (GjHeap){(GjEntry *) (heaps + count) + i * job->k, .capacity = job->k};
	return heaps;
}

static void
match_groups(GjWorker *worker)
{
	const GjCpuProbe *cpu_probe = worker->cpu_probe;
	const GjOrder *probe = cpu_probe->orders.probe;
	const GjTile *tile = &worker->sieve.tile;

	for (int64_t cell = gj_order_cell(probe, tile->first);
		 probe->starts[cell] < tile->first + tile->count && !worker->stopped; cell++)
	{
		GjPicks picks = gj_worker_pick_cell(worker, cell);
		GjNode group = gj_tree_root(cpu_probe->orders.build, probe->keys[cell]);

		if (group.begin < group.end)
			cpu_probe->method->probe_nearest(worker, picks, group);
	}
}

static void
return_heap(GjWorker *worker, GjHeap *heap, int64_t row)
{
	worker->pairs += heap->count;
	gj_heap_return(heap, gj_record_id(worker->cpu_probe->orders.probe->records[row]),
				   &worker->output);
}

static void
gather(Job *job, const GjHeap *heap, int64_t row)
{
	pthread_mutex_lock(&job->lock);
	for (int64_t i = 0; i < heap->count; i++)
		gj_heap_offer(&job->gathered[row], heap->entries[i]);
	pthread_mutex_unlock(&job->lock);
}

static void
run_task(void *context, int thread, int64_t task, int64_t next_task)
{
	Job *job = context;
	GjWorker *worker = gj_crew_worker(&job->crew, thread);
	const GjTile *tile;

	(void) next_task;
	if (worker == NULL ||
		(worker->heaps == NULL && (worker->heaps = make_heaps(job, job->task_rows)) == NULL))
		return;
	tile = &worker->sieve.tile;
	gj_worker_begin_task(worker, task / job->slices * job->task_rows, job->task_rows, 0,
						 job->cpu_probe->panels.end);
	worker->slice = task % job->slices;
	worker->slices = job->slices;
	match_groups(worker);
	gj_worker_recheck(worker);
	for (int i = 0; i < tile->count && !worker->stopped; i++)
		if (job->slices > 1)
			gather(job, &worker->heaps[i], tile->first + i);
		else
			return_heap(worker, &worker->heaps[i], tile->first + i);
	gj_worker_end_task(worker);
}

static void
return_gathered(void *context, int thread, int64_t begin, int64_t end)
{
	Job *job = context;
	GjWorker *worker = gj_crew_worker(&job->crew, thread);

	if (worker == NULL)
		return;
	for (int64_t row = begin; row < end; row++)
		return_heap(worker, &job->gathered[row], row);
	gj_worker_end_task(worker);
}

void
gj_nearest_probe(GjCpuProbe *cpu_probe)
{
	const GjFrame *frame = &cpu_probe->frame;
	int64_t probes = cpu_probe->orders.probe->count;
	int64_t builds = cpu_probe->orders.build->count;
	Job job = {cpu_probe,
			   {.cpu_probe = cpu_probe},
			   gj_least(frame->join->k, builds),
			   .slices = 1,
			   .lock = PTHREAD_MUTEX_INITIALIZER};
	int64_t filtered = cpu_probe->method->exhaustive || frame->axes > GJ_MAX_GRID_DIMS
						   ? builds / cpu_probe->orders.build->cell_count
						   : 0;
	int threads = gj_useful_threads(cpu_probe, filtered + job.k * SEARCH_ROWS);
	int64_t wanted = threads > 1 ? threads * TASKS_PER_THREAD : 1;
	int64_t tiles;

	assert(cpu_probe->panels.slots != NULL && cpu_probe->panels.end == builds);
	job.task_rows = (int) gj_least(gj_least(frame->tile_rows, probes), TASK_ENTRIES / job.k + 1);
	if (!cpu_probe->method->exhaustive || filtered < MIN_SLICED_ROWS + 4 * job.k * threads)
		job.task_rows = (int) gj_least(job.task_rows, probes / wanted + 1);
	else
		job.slices = gj_least(wanted * job.task_rows / probes + 1, threads);
	tiles = (probes - 1) / job.task_rows + 1;

	if ((job.slices == 1 || (job.gathered = make_heaps(&job, probes)) != NULL) &&
		gj_parallel_match(cpu_probe->run, threads, tiles * job.slices, 1, run_task, &job) &&
		job.slices > 1)
		gj_parallel_for(cpu_probe->run, threads, probes, job.task_rows, return_gathered, &job);
	gj_crew_dismiss(&job.crew);
	gj_run_free(cpu_probe->run, job.gathered);
	pthread_mutex_destroy(&job.lock);
}
