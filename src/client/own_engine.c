/*
 * own_engine.c
 *		Starting an engine as a child of this backend, and reaping it.
 *
 * It has a socket of its own, so no other session comes to depend on a process that ends with this
 * join. Should the backend die without a word, the lifeline closes and the engine exits.
 */
#include "postgres.h"

#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"

#include "client/own_engine.h"
#include "client/supervisor.h"

void
gj_own_engine_start(GjOwnEngine *engine)
{
	static unsigned started;

	snprintf(engine->socket.text, sizeof(engine->socket.text), GJ_SOCKET_NAME ".%d.%u", MyProcPid,
			 started++);
	engine->pid = gj_spawn_engine(engine->socket.text, STDERR_FILENO, &engine->lifeline);
	ReserveExternalFD();
}

bool
gj_own_engine_has_exited(const GjOwnEngine *engine)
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

	/* Logging could let a cancel through. */
	engine->pid = 0;
	HOLD_INTERRUPTS();
	(void) gj_stop_engine(pid, engine->lifeline);
	RESUME_INTERRUPTS();
	ReleaseExternalFD();
	unlink(engine->socket.text);
}
