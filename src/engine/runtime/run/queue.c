/*
 * queue.c
 *		The batches between a run's producers and its consumers.
 *
 * Only batches that nobody has taken count against the queue's length. So a consumer that sits on
 * a batch holds up no other, and a job that nobody fetches from just sleeps.
 */
#include "engine/runtime/run/state.h"

#define QUEUE_BATCHES 8

/* Under gj_run_deal_evenly(), a result has at least EVEN_BATCHES, unless they would be tiny. */
#define EVEN_BATCHES 64
#define LEAST_EVEN_ROWS 1024

/* The last batches shrink to a share of the rows left, so that the consumers finish together. */
#define SHARES_OF_REST 24
#define LEAST_SHARE_OF_ALL 512

static GjBuffer *
pop_batch(GjQueue *queue)
{
	GjBuffer *batch = queue->first;

	assert(queue->length > 0 && batch->rows > 0);
	queue->first = batch->next;
	queue->length--;
	return batch;
}

void
gj_queue_destroy(GjQueue *queue)
{
	while (queue->length > 0)
		gj_ledger_give_back(pop_batch(queue));
	pthread_cond_destroy(&queue->room_free);
	pthread_cond_destroy(&queue->batch_ready);
}

int64_t
gj_run_batch_rows(const GjRun *run)
{
	return run->collector != NULL ? run->collector->batch_rows : run->family->batch_rows;
}

void
gj_run_deal_evenly(GjRun *run, int64_t expected_rows, int64_t rows_together)
{
	gj_run_lock(run);
	run->queue.expected_rows = expected_rows;
	run->queue.rows_together = rows_together;
	gj_run_unlock(run);
}

/* The rows of the next batch that is dealt evenly. They grow if the result passes its estimate. */
static int64_t
even_rows(const GjQueue *queue, int64_t most)
{
	int64_t rest = queue->expected_rows - queue->pushed_rows;
	int64_t total = rest > 0 ? queue->expected_rows : queue->pushed_rows;
	int64_t share = rest / SHARES_OF_REST + total / LEAST_SHARE_OF_ALL;
	int64_t rows = rest > 0 && share < total / EVEN_BATCHES ? share : total / EVEN_BATCHES;

	rows += LEAST_EVEN_ROWS + queue->rows_together;
	rows = rows < most ? rows : most;
	return rows > queue->rows_together ? rows - rows % queue->rows_together : rows;
}

int64_t
gj_run_next_batch_rows(const GjRun *run)
{
	int64_t rows = gj_run_batch_rows(run);

	gj_run_lock(run);
	if (run->collector == NULL && run->owner->queue.rows_together > 0)
		rows = even_rows(&run->owner->queue, rows);
	gj_run_unlock(run);
	return rows;
}

bool
gj_run_starved(const GjRun *run)
{
	return run->collector == NULL &&
		   atomic_load_explicit(&run->owner->queue.waiting_consumers, memory_order_relaxed) > 0;
}

/* While memory is short the queue holds one batch, so that an abandoned cursor keeps little. */
static bool
is_full(const GjQueue *queue)
{
	return queue->length >= (gj_ledger_is_tight() ? 1 : QUEUE_BATCHES);
}

static void
wait_for_room(GjRun *run)
{
	GjQueue *queue = &run->owner->queue;

	gj_run_lock(run);
	run->family->stats.suspensions += is_full(queue);
	queue->waiting_producers++;
	while (is_full(queue) && !run->stopped)
		pthread_cond_wait(&queue->room_free, &run->family->lock);
	queue->waiting_producers--;

	/* Wake the next producer: this one may publish no rows, and then no fetch would wake it. */
	pthread_cond_signal(&queue->room_free);
	gj_run_unlock(run);
}

GjBuffer *
gj_run_acquire(GjRun *run)
{
	if (run->collector == NULL)
		wait_for_room(run);
	return gj_run_stopped(run) ? NULL : gj_ledger_take_buffer(run, &run->family->account);
}

static void
push_batch(GjRun *run, GjBuffer *buffer, int64_t rows)
{
	GjQueue *queue = &run->owner->queue;

	buffer->rows = rows;
	*(queue->length++ == 0 ? &queue->first : &queue->last->next) = buffer;
	queue->last = buffer;
	queue->pushed_rows += rows;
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
		gj_ledger_give_back(buffer);
}

void
gj_run_end(GjRun *run)
{
	assert(run->owner == run);
	gj_run_pause(run);
	gj_run_lock(run);
	if (!run->stopped)
		gj_progress_add(run, 1 - run->done);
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
	GjFetch outcome;
	bool timed_out = false;

	assert(run->owner == run);
	gj_run_lock(run);
	while ((outcome = try_fetch(run, batch)) == GJ_FETCH_LATER && !timed_out)
	{
		run->queue.waiting_consumers++;
		timed_out = !gj_wait_at_most(&run->queue.batch_ready, &run->family->lock, seconds);
		run->queue.waiting_consumers--;
	}
	gj_run_unlock(run);
	return outcome;
}
