/*
 * watch.c
 *		Asking an engine about its progress, and timing how long it fails to answer.
 */
#include "postgres.h"

#include <sys/socket.h>
#include <unistd.h>

#include "utils/timestamp.h"

#include "client/watch.h"
#include "common/gpu_marks.h"
#include "common/wire.h"
#include "support/settings.h"

/* Under gpujoin.device = auto, joins avoid a hung GPU for this many times the engine_timeout. */
#define HUNG_TIMEOUTS 10

GjWatch
gj_watch_begin(void)
{
	return (GjWatch){.question = -1, .last_step = GetCurrentTimestamp()};
}

bool
gj_watch_is_due(const GjWatch *watch)
{
	TimestampTz now = GetCurrentTimestamp();

	return now < watch->last_step ||
		   TimestampDifferenceExceeds(watch->last_step, now, GJ_WATCH_MILLISECONDS);
}

void
gj_watch_end(GjWatch *watch)
{
	if (watch->question >= 0)
		close(watch->question);
	watch->question = -1;
}

/* Sends the question, and shuts our end down so that the engine can close its own and go idle. */
static void
ask(GjWatch *watch)
{
	GjRequest request = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_ACTIVITY};

	watch->question = gj_wire_connect(GJ_SOCKET_NAME, SOCK_NONBLOCK);
	if (watch->question < 0)
		return;
	(void) gj_wire_send(watch->question, &request, sizeof(request), -1);
	(void) shutdown(watch->question, SHUT_WR);
}

/* Reads the answer into *stall, or returns false if none came. Other versions report no stall. */
static bool
take_answer(GjWatch *watch, GjStall *stall)
{
	GjReply reply;
	ssize_t size;

	if (watch->question < 0 ||
		((size = gj_wire_receive(watch->question, &reply, sizeof(reply), NULL)) < 0 &&
		 errno == EAGAIN))
		return false;
	if (size == sizeof(reply) && reply.version == GJ_PROTOCOL_VERSION)
		*stall = reply.activity.stall;
	gj_watch_end(watch);
	return true;
}

const char *
gj_watch_step(GjWatch *watch)
{
	GjStall stall = {0};
	int64 silent = watch->silent_milliseconds;

	/* Steps are counted, not the clock, which would blame the engine for a machine that slept. */
	watch->last_step = GetCurrentTimestamp();
	if (take_answer(watch, &stall))
		silent = 0;
	watch->silent_milliseconds = silent + GJ_WATCH_MILLISECONDS;
	if (watch->question < 0)
		ask(watch);

	if (silent >= (int64) gj_engine_timeout_seconds * 1000)
		return "It has not answered for as long as gpujoin.engine_timeout.";
	if (stall.seconds < gj_engine_timeout_seconds)
		return NULL;
	if (!stall.on_device)
		return "A join has stood still for as long as gpujoin.engine_timeout.";
	gj_mark_gpu_hung((double) HUNG_TIMEOUTS * gj_engine_timeout_seconds);
	return "The GPU has not answered for as long as gpujoin.engine_timeout.";
}
