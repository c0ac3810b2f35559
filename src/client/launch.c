/*
 * launch.c
 *		Asking the postmaster for a supervisor, or starting an engine as this backend's child.
 */
#include "postgres.h"

#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "client/launch.h"
#include "client/supervisor.h"

#define MAX_LAUNCHES 3
#define START_MILLISECONDS 60000

/* Sessions that start together can fill the worker slots for a moment with their supervisors. */
#define SLOT_MILLISECONDS 2000
#define OWN_ENGINE_MILLISECONDS 20

/*
 * Returns at once, before the engine listens. The engine gets a socket of its own, so that no other
 * session comes to depend on a process that ends with this join.
 */
static void
start_own_engine(GjOwnEngine *engine)
{
	static unsigned started;

	Assert(engine->pid == 0);
	snprintf(engine->socket.text, sizeof(engine->socket.text), GJ_SOCKET_NAME ".%d.%u", MyProcPid,
			 started++);
	engine->pid = gj_spawn_engine(engine->socket.text, STDERR_FILENO, &engine->lifeline);
	ReserveExternalFD();
}

static bool
own_engine_has_exited(const GjOwnEngine *engine)
{
	siginfo_t child = {0};

	return waitid(P_PID, engine->pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0 ||
		   child.si_pid != 0;
}

void
gj_own_engine_stop(GjOwnEngine *engine)
{
	pid_t pid = engine->pid;

	if (pid == 0)
		return;
	engine->pid = 0;

	/* gj_stop_engine() may write to the log, which would otherwise act on a pending cancel. */
	HOLD_INTERRUPTS();
	(void) gj_stop_engine(pid, engine->lifeline);
	RESUME_INTERRUPTS();
	ReleaseExternalFD();
	unlink(engine->socket.text);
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
	bool pending = own ? !own_engine_has_exited(launch->own_engine)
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
		start_own_engine(launch->own_engine);
	else if (has_waited(launch, SLOT_MILLISECONDS))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the gpujoin engine"),
				errdetail("No background worker slot is free."),
				errhint("Raise max_worker_processes."));
}
