/*
 * launch.c
 *		Asking the postmaster for a supervisor, and giving up if no engine comes of it.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "client/launch.h"
#include "client/supervisor.h"

#define MAX_LAUNCHES 3
#define START_MILLISECONDS 60000

/* Sessions that start together can fill the worker slots for a moment with their supervisors. */
#define SLOT_MILLISECONDS 2000
#define HURRIED_SLOT_MILLISECONDS 10

static const GjFailure did_not_start = {ERRCODE_SYSTEM_ERROR, "the gpujoin engine did not start",
										NULL, "The server log may say why."};

static const GjFailure no_slot = {
	ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "could not start the gpujoin engine",
	"No background worker slot is free.", "Raise max_worker_processes."};

static bool
has_waited(const GjLaunch *launch, int milliseconds)
{
	return TimestampDifferenceExceeds(launch->began, GetCurrentTimestamp(), milliseconds);
}

const GjFailure *
gj_launch_advance(GjLaunch *launch)
{
	pid_t pid;
	bool pending = launch->supervisor != NULL &&
				   GetBackgroundWorkerPid(launch->supervisor, &pid) != BGWH_STOPPED;

	if ((!pending && launch->count == MAX_LAUNCHES) || has_waited(launch, START_MILLISECONDS))
		return &did_not_start;
	if (pending)
		return NULL;

	launch->supervisor = gj_launch_supervisor();
	if (launch->supervisor != NULL)
		launch->count++;
	else if (has_waited(launch, launch->is_hurried ? HURRIED_SLOT_MILLISECONDS : SLOT_MILLISECONDS))
		return &no_slot;
	return NULL;
}
