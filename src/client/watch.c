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

/* Keeps the answer, or returns false if none came. Other versions report no stall. */
static bool
take_answer(GjWatch *watch)
{
	GjReply reply;
	ssize_t size;

	if (watch->question < 0 ||
		((size = gj_wire_receive(watch->question, &reply, sizeof(reply), NULL)) < 0 &&
		 errno == EAGAIN))
		return false;
	if (size == sizeof(reply) && reply.version == GJ_PROTOCOL_VERSION)
		watch->stall = reply.activity.stall;
	gj_watch_end(watch);
	return true;
}

static const char *
describe(GjStall stall)
{
	return stall.on_device ? "The GPU has not answered for as long as gpujoin.engine_timeout."
						   : "A join has stood still for as long as gpujoin.engine_timeout.";
}

const char *
gj_watch_step(GjWatch *watch)
{
	int64 silent = watch->silent_milliseconds;

	/* Steps are counted, not the clock, which would blame the engine for a machine that slept. */
	watch->last_step = GetCurrentTimestamp();
	watch->stall = (GjStall){0};
	if (take_answer(watch))
		silent = 0;
	watch->silent_milliseconds = silent + GJ_WATCH_MILLISECONDS;
	if (watch->question < 0)
		ask(watch);

	if (silent >= (int64) gj_engine_timeout_seconds * 1000)
		return "It has not answered for as long as gpujoin.engine_timeout.";
	if (watch->stall.seconds < gj_engine_timeout_seconds)
		return NULL;
	if (watch->stall.on_device)
		gj_mark_gpu_hung((double) HUNG_TIMEOUTS * gj_engine_timeout_seconds);
	return describe(watch->stall);
}

/* The supervisor's last answer may be a step newer than ours, and both may have been late. */
const char *
gj_watch_explain_loss(GjWatch *watch)
{
	double lag = 1.5e-3 * GJ_WATCH_MILLISECONDS;

	(void) take_answer(watch);
	return watch->stall.seconds + lag >= gj_engine_timeout_seconds ? describe(watch->stall) : NULL;
}
