/*
 * watch.h
 *		Finding out whether an engine still makes progress, for gpujoin.engine_timeout.
 *
 * The supervisor watches the engine all the time, and a backend does while it waits for it.
 * At each step, the watcher sends GJ_OP_ACTIVITY on a connection of its own. It never waits for the
 * answer, but looks for it at the next step.
 */
#ifndef GPUJOIN_CLIENT_WATCH_H
#define GPUJOIN_CLIENT_WATCH_H

#include "datatype/timestamp.h"

#include "common/activity.h"

/* The interval between a watcher's calls of gj_watch_step(). */
#define GJ_WATCH_MILLISECONDS 500

typedef struct GjWatch
{
	int question; /* the connection whose answer is due, or -1 */
	TimestampTz last_step;
	int64 silent_milliseconds;
	GjStall stall; /* in the last answer */
} GjWatch;

extern GjWatch gj_watch_begin(void);

/* Whether it is time for another step. */
extern bool gj_watch_is_due(const GjWatch *watch);

/*
 * Checks on the engine. Returns NULL or, after gpujoin.engine_timeout without progress, a sentence
 * that says what is stuck. If that is the GPU, it is also marked as hung (common/gpu_marks.h).
 */
extern const char *gj_watch_step(GjWatch *watch);

/* For an engine that has gone: that sentence if the supervisor may have killed it, or else NULL. */
extern const char *gj_watch_explain_loss(GjWatch *watch);

/* Closes the watch's connection, if it has one. It may be called twice. */
extern void gj_watch_end(GjWatch *watch);

#endif
