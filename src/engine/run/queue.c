/*
 * queue.c
 *		The batches between a run's producers and its consumers.
 *
 * Only batches that nobody has taken count against the queue's length. So a consumer that sits on
 * a batch holds up no other, and a job that nobody fetches from just sleeps.
 */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "engine/run/state.h"

#define QUEUE_BATCHES 8

void
gj_queue_init(GjQueue *queue)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->batch_ready, &monotonic);
	pthread_cond_init(&queue->room_free, NULL);
	pthread_condattr_destroy(&monotonic);
}

static GjBuffer *
pop_batch(GjQueue *queue)
{
	GjBuffer *batch = queue->first;

	queue->first = batch->next;
	queue->length--;
	return batch;
}

void
gj_queue_destroy(GjQueue *queue)
{
	while (queue->length > 0)
		gj_buffer_give_back(pop_batch(queue));
	pthread_cond_destroy(&queue->room_free);
	pthread_cond_destroy(&queue->batch_ready);
}

int64_t
gj_run_batch_rows(const GjRun *run)
{
	return run->collector != NULL ? run->collector->batch_rows : run->family->batch_rows;
}

bool
gj_run_starved(const GjRun *run)
{
	return run->collector == NULL &&
		   atomic_load_explicit(&run->owner->queue.waiting_consumers, memory_order_relaxed) > 0;
}

static void
wait_for_room(GjRun *run)
{
	GjQueue *queue = &run->owner->queue;

	gj_run_lock(run);
	run->family->stats.suspensions += queue->length >= QUEUE_BATCHES;
	while (queue->length >= QUEUE_BATCHES && !run->stopped)
		pthread_cond_wait(&queue->room_free, &run->family->lock);

	/* Pass the turn on: this buffer may come back empty, and then no fetch would. */
	pthread_cond_signal(&queue->room_free);
	gj_run_unlock(run);
}

GjBuffer *
gj_run_acquire(GjRun *run)
{
	GjBuffer *buffer;

	if (run->collector == NULL)
		wait_for_room(run);
	if (gj_run_stopped(run))
		return NULL;

	buffer = gj_buffer_take();
	if (buffer == NULL)
		gj_run_fail(run, GJ_ERROR_SYSTEM, "Could not create a shared buffer: %s.", strerror(errno));
	return buffer;
}

static void
push_batch(GjRun *run, GjBuffer *buffer, int64_t rows)
{
	GjQueue *queue = &run->owner->queue;

	buffer->rows = rows;
	*(queue->length++ == 0 ? &queue->first : &queue->last->next) = buffer;
	queue->last = buffer;
	run->family->stats.batches++;
	pthread_cond_signal(&queue->batch_ready);
}

void
gj_run_publish(GjRun *run, GjBuffer *buffer, int64_t rows)
{
	GjCollector *collector = run->collector;
	bool wanted;

	gj_run_lock(run);
	wanted = rows > 0 && !run->stopped;
	for (GjRun *left = run; wanted && left != NULL && left->collector == collector;
		 left = left->parent)
		left->published = true;
	if (wanted && collector == NULL)
		push_batch(run, buffer, rows);
	gj_run_unlock(run);

	if (wanted && collector != NULL)
	{
		pthread_mutex_lock(&collector->lock);
		collector->sink(collector->context, buffer->memory, rows);
		pthread_mutex_unlock(&collector->lock);
	}
	if (!wanted || collector != NULL)
		gj_buffer_give_back(buffer);
}

void
gj_run_end(GjRun *run)
{
	gj_run_pause(run);
	gj_run_lock(run);
	run->queue.ended = true;
	pthread_cond_broadcast(&run->queue.batch_ready);
	gj_run_unlock(run);
}

static GjFetch
try_fetch(GjRun *run, GjBuffer **batch)
{
	if (run->stopped)
		return GJ_FETCH_FAILED;
	if (run->queue.length == 0)
		return run->queue.ended ? GJ_FETCH_END : GJ_FETCH_LATER;
	*batch = pop_batch(&run->queue);
	pthread_cond_signal(&run->queue.room_free);
	return GJ_FETCH_BATCH;
}

GjFetch
gj_run_fetch(GjRun *run, double seconds, GjBuffer **batch)
{
	double until = gj_now() + seconds;
	struct timespec deadline = {(time_t) until, (long) ((until - (double) (time_t) until) * 1e9)};
	GjFetch outcome;
	bool timed_out = false;

	gj_run_lock(run);
	while ((outcome = try_fetch(run, batch)) == GJ_FETCH_LATER && !timed_out)
	{
		run->queue.waiting_consumers++;
		timed_out =
			pthread_cond_timedwait(&run->queue.batch_ready, &run->family->lock, &deadline) != 0;
		run->queue.waiting_consumers--;
	}
	gj_run_unlock(run);
	return outcome;
}
