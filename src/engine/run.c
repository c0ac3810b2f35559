/*
 * run.c
 *		The state that a job's producers and consumers share: its fate, its memory, its queue of
 *		batches and its statistics.
 *
 * Only batches that nobody has taken count against the queue's length. So a consumer that sits on
 * a batch holds up no other, and a job that nobody fetches from just sleeps.
 */
#include "engine/run_control.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "engine/host.h"

#define QUEUE_BATCHES 8
#define ALIGNMENT 64

/* Stands ALIGNMENT bytes before the memory that gj_run_alloc() returns. */
typedef struct Allocation
{
	struct Allocation *next;
	struct Allocation **link;
	int64_t bytes;
} Allocation;

struct GjRun
{
	int64_t batch_rows;
	int64_t memory_limit;
	atomic_bool stopped;
	atomic_int waiting_consumers;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t batch_ready;
	pthread_cond_t room_free;
	bool producing;
	bool ended;
	bool cancelled;
	GjError error;

	GjBuffer *queue;
	GjBuffer **queue_end;
	int queued;
	GjBatchSink sink;
	void *sink_context;

	Allocation *allocations;
	int64_t memory;

	GjStats stats;
	GjPhase phase;
	double phase_start;
};

double
gj_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec + (double) now.tv_nsec * 1e-9;
}

GjRun *
gj_run_create(const GjSpec *spec)
{
	GjRun *run = calloc(1, sizeof(GjRun));
	pthread_condattr_t monotonic;

	if (run == NULL)
		return NULL;
	run->batch_rows = (int64_t) (GJ_BUFFER_BYTES / gj_result_bytes(spec->kind));
	if (spec->batch_rows > 0 && spec->batch_rows < run->batch_rows)
		run->batch_rows = spec->batch_rows;
	run->memory_limit =
		spec->host_memory_limit > 0 ? spec->host_memory_limit : gj_host()->memory_bytes / 2;
	run->queue_end = &run->queue;

	pthread_mutex_init(&run->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&run->batch_ready, &monotonic);
	pthread_cond_init(&run->room_free, NULL);
	pthread_condattr_destroy(&monotonic);
	return run;
}

static GjBuffer *
pop_batch(GjRun *run)
{
	GjBuffer *batch = run->queue;

	run->queue = batch->next;
	if (--run->queued == 0)
		run->queue_end = &run->queue;
	return batch;
}

void
gj_run_destroy(GjRun *run)
{
	while (run->queue != NULL)
		gj_buffer_give_back(pop_batch(run));
	pthread_cond_destroy(&run->room_free);
	pthread_cond_destroy(&run->batch_ready);
	pthread_mutex_destroy(&run->lock);
	free(run);
}

/* The run's fate */

bool
gj_run_stopped(const GjRun *run)
{
	return atomic_load_explicit(&run->stopped, memory_order_relaxed);
}

static void
stop_locked(GjRun *run, const GjError *error)
{
	if (run->error.status == GJ_OK)
		run->error = *error;
	run->stopped = true;
	pthread_cond_broadcast(&run->room_free);
	pthread_cond_broadcast(&run->batch_ready);
}

static void
stop(GjRun *run, const GjError *error)
{
	pthread_mutex_lock(&run->lock);
	stop_locked(run, error);
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_fail(GjRun *run, GjStatus status, const char *format, ...)
{
	GjError error = {.status = status};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.detail, sizeof(error.detail), format, arguments);
	va_end(arguments);
	stop(run, &error);
}

void
gj_run_fail_on_id(GjRun *run, GjStatus status, GjSide side, int64_t id)
{
	stop(run, &(GjError){.status = status, .side = side, .id = id});
}

void
gj_run_cancel(GjRun *run)
{
	pthread_mutex_lock(&run->lock);
	run->cancelled = true;
	if (!run->ended || run->queue != NULL)
		stop_locked(run, &(GjError){.status = GJ_ERROR_NO_JOB, .detail = "Its leader has gone."});
	pthread_mutex_unlock(&run->lock);
}

bool
gj_run_recover(GjRun *run)
{
	bool recoverable;

	pthread_mutex_lock(&run->lock);
	recoverable =
		(run->error.status == GJ_ERROR_GPU || run->error.status == GJ_ERROR_DEVICE_MEMORY) &&
		!run->cancelled && run->stats.batches == 0;
	if (recoverable)
	{
		memcpy(run->stats.fallback, run->error.detail, sizeof(run->stats.fallback));
		run->stats.candidates = run->stats.rechecks = run->stats.pairs = 0;
		run->error.status = GJ_OK;
		run->stopped = false;
	}
	pthread_mutex_unlock(&run->lock);
	return recoverable;
}

/* While it is producing, a run may yet recover. */
static bool
failed_locked(const GjRun *run)
{
	return run->error.status != GJ_OK && (!run->producing || run->cancelled);
}

bool
gj_run_failed(GjRun *run, GjError *error)
{
	bool failed;

	pthread_mutex_lock(&run->lock);
	failed = failed_locked(run);
	if (failed)
		*error = run->error;
	pthread_mutex_unlock(&run->lock);
	return failed;
}

void
gj_run_begin(GjRun *run)
{
	pthread_mutex_lock(&run->lock);
	run->producing = true;
	run->phase_start = gj_now();
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_end(GjRun *run)
{
	gj_run_phase(run, GJ_PHASE_PLAN);
	pthread_mutex_lock(&run->lock);
	run->producing = false;
	run->ended = true;
	pthread_cond_broadcast(&run->batch_ready);
	pthread_mutex_unlock(&run->lock);

	/* Unmapping gigabytes takes a while, and the consumers need not wait for it. */
	while (run->allocations != NULL)
		gj_run_free(run, (char *) run->allocations + ALIGNMENT);
}

/* Memory */

bool
gj_run_charge(GjRun *run, int64_t bytes)
{
	int64_t total;
	bool allowed;

	pthread_mutex_lock(&run->lock);
	total = run->memory + bytes;
	allowed = total <= run->memory_limit;
	if (allowed)
		run->memory = total;
	if (run->memory > run->stats.host_bytes)
		run->stats.host_bytes = run->memory;
	pthread_mutex_unlock(&run->lock);

	if (!allowed)
		gj_run_fail(run, GJ_ERROR_HOST_MEMORY,
					"The join needs at least %lld kB of host memory, and may use %lld kB.",
					(long long) (total + 1023) / 1024, (long long) run->memory_limit / 1024);
	return allowed;
}

void *
gj_run_alloc(GjRun *run, size_t bytes)
{
	size_t size = (bytes + (size_t) 2 * ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	Allocation *allocation;

	if (!gj_run_charge(run, (int64_t) size))
		return NULL;
	allocation = aligned_alloc(ALIGNMENT, size);
	if (allocation == NULL)
	{
		gj_run_fail(run, GJ_ERROR_HOST_MEMORY, "The system refused a request for %zu kB.",
					size / 1024);
		return NULL;
	}
	gj_host_prefer_huge_pages(allocation, size);

	pthread_mutex_lock(&run->lock);
	*allocation = (Allocation){run->allocations, &run->allocations, (int64_t) size};
	if (allocation->next != NULL)
		allocation->next->link = &allocation->next;
	run->allocations = allocation;
	pthread_mutex_unlock(&run->lock);
	return (char *) allocation + ALIGNMENT;
}

void
gj_run_free(GjRun *run, void *memory)
{
	Allocation *allocation;

	if (memory == NULL)
		return;
	allocation = (Allocation *) ((char *) memory - ALIGNMENT);
	pthread_mutex_lock(&run->lock);
	*allocation->link = allocation->next;
	if (allocation->next != NULL)
		allocation->next->link = allocation->link;
	run->memory -= allocation->bytes;
	pthread_mutex_unlock(&run->lock);
	free(allocation);
}

/* Batches */

int64_t
gj_run_batch_rows(const GjRun *run)
{
	return run->batch_rows;
}

bool
gj_run_starved(const GjRun *run)
{
	return atomic_load_explicit(&run->waiting_consumers, memory_order_relaxed) > 0;
}

GjBuffer *
gj_run_acquire(GjRun *run)
{
	GjBuffer *buffer;

	pthread_mutex_lock(&run->lock);
	run->stats.suspensions += run->queued >= QUEUE_BATCHES;
	while (run->queued >= QUEUE_BATCHES && !run->stopped)
		pthread_cond_wait(&run->room_free, &run->lock);

	/* Pass the turn on: this buffer may come back empty, and then no fetch would. */
	pthread_cond_signal(&run->room_free);
	pthread_mutex_unlock(&run->lock);
	if (gj_run_stopped(run))
		return NULL;

	buffer = gj_buffer_take();
	if (buffer == NULL)
		gj_run_fail(run, GJ_ERROR_SYSTEM, "Could not create a shared buffer: %s.", strerror(errno));
	return buffer;
}

void
gj_run_publish(GjRun *run, GjBuffer *buffer, int64_t rows)
{
	bool queued = false;

	pthread_mutex_lock(&run->lock);
	if (run->sink != NULL)
		run->sink(run->sink_context, buffer->memory, rows);
	else if (rows > 0 && !run->stopped)
	{
		buffer->rows = rows;
		buffer->next = NULL;
		*run->queue_end = buffer;
		run->queue_end = &buffer->next;
		run->queued++;
		run->stats.batches++;
		queued = true;
		pthread_cond_signal(&run->batch_ready);
	}
	pthread_mutex_unlock(&run->lock);
	if (!queued)
		gj_buffer_give_back(buffer);
}

void
gj_run_divert(GjRun *run, GjBatchSink sink, void *context)
{
	pthread_mutex_lock(&run->lock);
	run->sink = sink;
	run->sink_context = context;
	pthread_mutex_unlock(&run->lock);
}

static GjFetch
fetch_locked(GjRun *run, GjBuffer **batch)
{
	if (run->stopped)
		return failed_locked(run) ? GJ_FETCH_FAILED : GJ_FETCH_LATER;
	if (run->queue == NULL)
		return run->ended ? GJ_FETCH_END : GJ_FETCH_LATER;
	*batch = pop_batch(run);
	pthread_cond_signal(&run->room_free);
	return GJ_FETCH_BATCH;
}

GjFetch
gj_run_fetch(GjRun *run, double seconds, GjBuffer **batch)
{
	double until = gj_now() + seconds;
	struct timespec deadline = {(time_t) until, (long) ((until - (double) (time_t) until) * 1e9)};
	GjFetch outcome;
	bool timed_out = false;

	pthread_mutex_lock(&run->lock);
	while ((outcome = fetch_locked(run, batch)) == GJ_FETCH_LATER && !timed_out)
	{
		run->waiting_consumers++;
		timed_out = pthread_cond_timedwait(&run->batch_ready, &run->lock, &deadline) != 0;
		run->waiting_consumers--;
	}
	pthread_mutex_unlock(&run->lock);
	return outcome;
}

/* Statistics */

void
gj_run_phase(GjRun *run, GjPhase phase)
{
	double now = gj_now();

	pthread_mutex_lock(&run->lock);
	run->stats.seconds[run->phase] += now - run->phase_start;
	run->phase = phase;
	run->phase_start = now;
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_count(GjRun *run, int64_t candidates, int64_t rechecks, int64_t pairs)
{
	pthread_mutex_lock(&run->lock);
	run->stats.candidates += candidates;
	run->stats.rechecks += rechecks;
	run->stats.pairs += pairs;
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_count_suspension(GjRun *run)
{
	pthread_mutex_lock(&run->lock);
	run->stats.suspensions++;
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_name_filter(GjRun *run, const char *name)
{
	pthread_mutex_lock(&run->lock);
	snprintf(run->stats.filter, sizeof(run->stats.filter), "%s", name);
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_note_device_bytes(GjRun *run, int64_t bytes)
{
	pthread_mutex_lock(&run->lock);
	if (bytes > run->stats.device_bytes)
		run->stats.device_bytes = bytes;
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_note_input(GjRun *run, GjSide side, int64_t rows)
{
	pthread_mutex_lock(&run->lock);
	run->stats.rows[side] = rows;
	pthread_mutex_unlock(&run->lock);
}

void
gj_run_note_plan(GjRun *run, const GjDeviceInfo *device, GjMethod method, int indexed_dims,
				 double estimated_pairs)
{
	pthread_mutex_lock(&run->lock);
	run->stats.device = device->kind;
	memcpy(run->stats.device_name, device->name, sizeof(device->name));
	run->stats.method = method;
	run->stats.indexed_dims = indexed_dims;
	run->stats.estimated_pairs = (int64_t) estimated_pairs;
	pthread_mutex_unlock(&run->lock);
}

GjStats
gj_run_stats(GjRun *run)
{
	GjStats stats;

	pthread_mutex_lock(&run->lock);
	stats = run->stats;
	if (run->producing)
		stats.seconds[run->phase] += gj_now() - run->phase_start;
	pthread_mutex_unlock(&run->lock);
	return stats;
}
