/*
 * run.c
 *		The life of a run and of its branches, and how they stop.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/runtime/host.h"
#include "engine/runtime/run/state.h"

static GjRun *
add_run(GjFamily *family, GjRun *parent)
{
	GjRun *run = malloc(sizeof(GjRun));

	if (run == NULL)
		return NULL;
	*run = (GjRun){
		.family = family, .parent = parent, .owner = run, .phase = GJ_PHASE_COUNT, .weight = 1};
	pthread_cond_init(&run->queue.batch_ready, NULL);
	pthread_cond_init(&run->queue.room_free, NULL);

	gj_run_lock(run);
	run->next = family->runs;
	family->runs = run;
	if (parent != NULL)
	{
		run->error = parent->error;
		run->stopped = parent->stopped;
	}
	gj_run_unlock(run);
	return run;
}

static GjRun *
create_family(const GjSpec *spec)
{
	GjFamily *family = calloc(1, sizeof(GjFamily));
	GjRun *run;

	if (family == NULL)
		return NULL;
	pthread_mutex_init(&family->lock, NULL);
	family->batch_rows = gj_spec_batch_rows(spec);
	family->memory_limit =
		spec->host_memory_limit > 0 ? spec->host_memory_limit : gj_host()->memory_bytes / 2;

	run = add_run(family, NULL);
	if (run == NULL)
		free(family);
	return run;
}

GjRun *
gj_run_create(const GjSpec *spec, int32_t pid)
{
	GjRun *run = create_family(spec);

	if (run != NULL)
		gj_account_open(&run->family->account, pid, gj_host_threads(spec->cpu_threads));
	return run;
}

GjRun *
gj_run_create_exempt(const GjSpec *spec)
{
	GjRun *run = create_family(spec);

	if (run != NULL)
		run->family->account.exempt = true;
	return run;
}

GjRun *
gj_run_branch(GjRun *parent, GjBranch kind)
{
	GjRun *run = add_run(parent->family, parent);

	if (run == NULL)
	{
		gj_run_fail(parent, GJ_ERROR_SYSTEM_MEMORY, "The system refused a small request.");
		return NULL;
	}
	run->owner = kind == GJ_BRANCH_PROBE ? run : parent->owner;
	run->collector = kind == GJ_BRANCH_PROBE ? NULL : parent->collector;
	run->holds_gpu_failure = kind == GJ_BRANCH_ATTEMPT;
	run->helper = kind == GJ_BRANCH_HELPER || parent->helper;
	return run;
}

GjRun *
gj_run_collect(GjRun *parent, size_t row_bytes, GjBatchSink sink, void *context)
{
	GjRun *run = gj_run_branch(parent, GJ_BRANCH_STEP);

	if (run == NULL)
		return NULL;
	run->collector = gj_run_alloc(run, sizeof(GjCollector));
	if (run->collector == NULL)
	{
		gj_run_destroy(run);
		return NULL;
	}
	*run->collector = (GjCollector){PTHREAD_MUTEX_INITIALIZER, sink, context,
									(int64_t) (GJ_BUFFER_BYTES / row_bytes)};
	return run;
}

void
gj_run_destroy(GjRun *run)
{
	GjRun **link = &run->family->runs;

	gj_run_free_all(run);
	gj_run_lock(run);
	while (*link != run)
		link = &(*link)->next;
	*link = run->next;
	gj_run_unlock(run);

	gj_queue_destroy(&run->queue);
	if (run->parent == NULL)
	{
		gj_account_close(&run->family->account);
		pthread_mutex_destroy(&run->family->lock);
		free(run->family);
	}
	free(run);
}

bool
gj_run_stopped(const GjRun *run)
{
	/* This is the sign of work. Storing it every time would make threads fight for its line. */
	if (!atomic_load_explicit(&run->family->looked_up, memory_order_relaxed))
		atomic_store_explicit(&run->family->looked_up, true, memory_order_relaxed);
	return atomic_load_explicit(&run->stopped, memory_order_relaxed);
}

static bool
descends_from(const GjRun *run, const GjRun *ancestor)
{
	while (run != NULL && run != ancestor)
		run = run->parent;
	return run != NULL;
}

/* Stops top and all runs below it, and wakes whoever waits. The caller holds the lock. */
static void
stop_with_branches(GjRun *top, const GjError *error)
{
	for (GjRun *run = top->family->runs; run != NULL; run = run->next)
	{
		if (!run->stopped && descends_from(run, top))
		{
			run->error = *error;
			run->stopped = true;
		}
		pthread_cond_broadcast(&run->queue.room_free);
		pthread_cond_broadcast(&run->queue.batch_ready);
	}
}

static bool
is_gpu_failure(const GjError *error)
{
	return error->status == GJ_ERROR_GPU || error->status == GJ_ERROR_DEVICE_MEMORY;
}

/* Stops the whole job, or for a failure of the GPU only the nearest attempt around run. */
static void
fail(GjRun *run, const GjError *error)
{
	GjRun *top = run;

	gj_run_lock(run);
	while (top->parent != NULL && !(top->holds_gpu_failure && is_gpu_failure(error)))
		top = top->parent;
	stop_with_branches(top, error);
	gj_run_unlock(run);
}

void
gj_run_fail(GjRun *run, GjStatus status, const char *format, ...)
{
	GjError error = {.status = status};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.detail, sizeof(error.detail), format, arguments);
	va_end(arguments);
	fail(run, &error);
}

void
gj_run_fail_on_id(GjRun *run, GjStatus status, GjSide side, int64_t id)
{
	fail(run, &(GjError){.status = status, .side = side, .id = id});
}

void
gj_run_cancel(GjRun *run)
{
	gj_run_lock(run);
	if (!run->queue.ended || run->queue.length > 0)
		stop_with_branches(run,
						   &(GjError){.status = GJ_ERROR_NO_JOB, .detail = "Its leader has gone."});
	gj_run_unlock(run);
}

/* Takes back the progress and counts of work that will be redone. The caller holds the lock. */
static void
forget_work(GjRun *attempt)
{
	GjStats *stats = &attempt->family->stats;

	gj_progress_add(attempt, -attempt->done);
	stats->candidates = stats->rechecks = stats->pairs = stats->counted = 0;
	stats->sketched = stats->shortlisted = 0;
	stats->cpu_rows = stats->cpu_pairs = 0;
	stats->devices = 0;
	stats->partitions = 0;
}

bool
gj_run_outgrew(GjRun *attempt)
{
	bool outgrew;

	gj_run_lock(attempt);
	outgrew = attempt->error.status == GJ_ERROR_DEVICE_MEMORY && !attempt->published;
	if (outgrew)
		forget_work(attempt);
	gj_run_unlock(attempt);
	return outgrew;
}

bool
gj_run_settle(GjRun *attempt)
{
	GjStats *stats = &attempt->family->stats;
	GjError error;
	bool again;

	gj_run_lock(attempt);
	attempt->holds_gpu_failure = false;
	error = attempt->error;
	again = is_gpu_failure(&error) && !attempt->published;
	if (again)
	{
		memcpy(stats->fallback, error.detail, sizeof(stats->fallback));
		forget_work(attempt);
	}
	gj_run_unlock(attempt);

	if (!again && is_gpu_failure(&error))
		fail(attempt, &error);
	return again;
}

void
gj_run_note_fallback(GjRun *run, const char *reason)
{
	gj_run_lock(run);
	snprintf(run->family->stats.fallback, GJ_TEXT_BYTES, "%s", reason);
	gj_run_unlock(run);
}

bool
gj_run_announce_fallback(GjRun *run)
{
	GjFamily *family = run->family;
	bool news;

	gj_run_lock(run);
	news = family->stats.fallback[0] != '\0' && !family->fallback_announced;
	family->fallback_announced |= news;
	gj_run_unlock(run);
	return news;
}

bool
gj_run_failed(GjRun *run, GjError *error)
{
	bool failed;

	gj_run_lock(run);
	failed = run->stopped;
	if (failed)
		*error = run->error;
	gj_run_unlock(run);
	return failed;
}
