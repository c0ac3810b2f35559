/*
 * parallel.c
 *		Loops on several threads.
 *
 * Threads are started for each loop rather than pooled. A suspended join keeps its threads waiting,
 * and they would be missing from a pool that other joins need. While many joins run, each loop
 * starts with its share of the threads, and takes on more as other joins end.
 */
#include "engine/runtime/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

#include "engine/runtime/ledger/ledger.h"

/* This many joins get all their threads, since each also spends time reading and returning. */
#define FULL_SPEED_JOBS 2

#define PROGRESS_STEPS 1024

typedef struct Loop
{
	GjRun *run;
	int64_t count;
	int64_t grain;
	GjLoopBody body;
	void *context;
	double part; /* the loop's fraction of the run's matching, or 0 */
	atomic_int_fast64_t next_piece;
	atomic_int next_thread;
} Loop;

static void
report_progress(const Loop *loop, int64_t begin, int64_t end)
{
	int64_t steps = end * PROGRESS_STEPS / loop->count - begin * PROGRESS_STEPS / loop->count;

	if (steps > 0)
		gj_run_advance(loop->run, loop->part * (double) steps / PROGRESS_STEPS);
}

/* Runs the loop's next piece. Returns false if none is left, or the run has stopped. */
static bool
take_piece(Loop *loop, int thread)
{
	int64_t begin = atomic_fetch_add(&loop->next_piece, loop->grain);
	int64_t end = loop->count - begin < loop->grain ? loop->count : begin + loop->grain;

	if (begin >= loop->count || gj_run_stopped(loop->run))
		return false;
	loop->body(loop->context, thread, begin, end);
	if (loop->part > 0)
		report_progress(loop, begin, end);
	return true;
}

static void *
help(void *argument)
{
	Loop *loop = argument;
	int thread = atomic_fetch_add(&loop->next_thread, 1) + 1;

	assert(thread < GJ_MAX_THREADS);
	while (take_piece(loop, thread))
		continue;
	return NULL;
}

static bool
may_add_thread(const Loop *loop, int running, int threads)
{
	return running < threads && running < GJ_MAX_THREADS && running * loop->grain < loop->count &&
		   running * gj_ledger_attended_jobs() < FULL_SPEED_JOBS * threads &&
		   atomic_load(&loop->next_piece) < loop->count;
}

static bool
run_loop(Loop *loop, int threads)
{
	pthread_t helpers[GJ_MAX_THREADS];
	int started = 0;

	assert(loop->grain > 0 || loop->count <= 0);
	do
	{
		/* If the system has no more threads to give, those that it gave do the work. */
		while (may_add_thread(loop, started + 1, threads))
			if (pthread_create(&helpers[started], NULL, help, loop) == 0)
				started++;
			else
				threads = 0;
	} while (take_piece(loop, 0));

	while (started > 0)
		pthread_join(helpers[--started], NULL);
	return !gj_run_stopped(loop->run);
}

bool
gj_parallel_for(GjRun *run, int threads, int64_t count, int64_t grain, GjLoopBody body,
				void *context)
{
	return run_loop(&(Loop){run, count, grain, body, context, .part = 0}, threads);
}

bool
gj_parallel_match(GjRun *run, int threads, int64_t count, double part, GjLoopBody body,
				  void *context)
{
	return run_loop(&(Loop){run, count, 1, body, context, .part = part}, threads);
}

bool
gj_thread_start(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, argument) != 0)
		return false;
	pthread_detach(thread);
	return true;
}
