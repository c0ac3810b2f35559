/*
 * parallel.c
 *		Loops on several threads.
 *
 * Threads are started for each loop rather than pooled. A suspended join keeps its threads
 * waiting, and they would be missing from a pool that other joins need.
 */
#include "engine/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct Loop
{
	GjRun *run;
	int64_t count;
	int64_t grain;
	GjLoopBody body;
	void *context;
	atomic_int_fast64_t next_piece;
	atomic_int next_thread;
} Loop;

static void *
take_pieces(void *argument)
{
	Loop *loop = argument;
	int thread = atomic_fetch_add(&loop->next_thread, 1);

	while (!gj_run_stopped(loop->run))
	{
		int64_t begin = atomic_fetch_add(&loop->next_piece, loop->grain);

		if (begin >= loop->count)
			break;
		loop->body(loop->context, thread, begin,
				   loop->count - begin < loop->grain ? loop->count : begin + loop->grain);
	}
	return NULL;
}

bool
gj_parallel_for(GjRun *run, int threads, int64_t count, int64_t grain, GjLoopBody body,
				void *context)
{
	Loop loop = {.run = run, .count = count, .grain = grain, .body = body, .context = context};
	pthread_t helpers[GJ_MAX_THREADS];
	int started = 0;

	/* If the system has no more threads to give, those that it gave do the work. */
	while (started + 1 < threads && started + 1 < GJ_MAX_THREADS &&
		   atomic_load(&loop.next_piece) < count && (started + 1) * grain < count &&
		   pthread_create(&helpers[started], NULL, take_pieces, &loop) == 0)
		started++;

	take_pieces(&loop);
	while (started > 0)
		pthread_join(helpers[--started], NULL);
	return !gj_run_stopped(run);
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
