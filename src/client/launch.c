/*
 * launch.c
 *		Asking for a supervisor, and what to do when there can be none.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "client/launch.h"
#include "client/supervisor.h"

#define MAX_LAUNCHES 3
#define START_MILLISECONDS 60000

/* Sessions that start together can fill the worker slots for a moment with their supervisors. */
#define SLOT_MILLISECONDS 2000
#define OWN_ENGINE_MILLISECONDS 20

GjLaunch
gj_launch_begin(GjOwnEngine *own_engine)
{
	return (GjLaunch){.began = GetCurrentTimestamp(), .own_engine = own_engine};
}

static bool
has_waited(const GjLaunch *launch, int milliseconds)
{
	return TimestampDifferenceExceeds(launch->began, GetCurrentTimestamp(), milliseconds);
}

void
gj_launch_advance(GjLaunch *launch)
{
	bool own = launch->own_engine != NULL && launch->own_engine->pid != 0;
	pid_t pid;
	bool pending = own ? !gj_own_engine_has_exited(launch->own_engine)
					   : launch->supervisor != NULL &&
							 GetBackgroundWorkerPid(launch->supervisor, &pid) != BGWH_STOPPED;

	if ((!pending && (own || launch->count == MAX_LAUNCHES)) ||
		has_waited(launch, START_MILLISECONDS))
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("the gpujoin engine did not start"),
				errhint("The server log may say why."));
	if (pending)
		return;

	launch->supervisor = gj_launch_supervisor();
	if (launch->supervisor != NULL)
		launch->count++;
	else if (launch->own_engine != NULL && has_waited(launch, OWN_ENGINE_MILLISECONDS))
		gj_own_engine_start(launch->own_engine);
	else if (has_waited(launch, SLOT_MILLISECONDS))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the gpujoin engine"),
				errdetail("No background worker slot is free."),
				errhint("Raise max_worker_processes."));
}
