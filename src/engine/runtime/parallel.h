/*
 * parallel.h
 *		Loops on several threads.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_PARALLEL_H
#define GPUJOIN_ENGINE_RUNTIME_PARALLEL_H

#include "engine/runtime/run.h"

#define GJ_MAX_THREADS 256

/* Does items [begin, end). thread is below the loop's threads, and unique among running calls. */
typedef void (*GjLoopBody)(void *context, int thread, int64_t begin, int64_t end);

/*
 * Calls body on [0, count) in pieces of grain, handed out in order, on at most threads threads of
 * which the caller is one. A loop of one piece starts no thread. Returns false if the run was
 * stopped, in which case pieces may have been left out.
 */
extern bool gj_parallel_for(GjRun *run, int threads, int64_t count, int64_t grain, GjLoopBody body,
							void *context);

/* gj_parallel_for() with a grain of 1, which adds part to the run's progress as it goes. */
extern bool gj_parallel_match(GjRun *run, int threads, int64_t count, double part, GjLoopBody body,
							  void *context);

/* Starts a thread that nobody waits for. */
extern bool gj_thread_start(void *(*body)(void *), void *argument);

#endif
