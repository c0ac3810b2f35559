/*
 * watch.h
 *		Finding out whether an engine still makes progress, for gpujoin.engine_timeout.
 *
 * The supervisor watches its engine all the time, and a backend the one that it is waiting for. The
 * watcher asks a question on a connection of its own, and never waits for the answer: it looks for
 * that at its next step.
 */
#ifndef GPUJOIN_CLIENT_WATCH_H
#define GPUJOIN_CLIENT_WATCH_H

#include "datatype/timestamp.h"

/* A watcher takes a step at least so often. */
#define GJ_WATCH_MILLISECONDS 500

typedef struct GjWatch
{
	const char *socket;
	int question; /* the connection whose answer is due, or -1 */
	TimestampTz last_step;
	int64 silent_milliseconds;
} GjWatch;

extern GjWatch gj_watch_begin(const char *socket);

/* Whether it is time for another step. */
extern bool gj_watch_is_due(const GjWatch *watch);

/*
 * NULL while all is well. After gpujoin.engine_timeout without progress, a sentence that says what
 * is stuck. If that is the GPU, it has been marked as hung.
 */
extern const char *gj_watch_step(GjWatch *watch);

/* It may be called twice. */
extern void gj_watch_end(GjWatch *watch);

#endif
