/*
 * supervisor.h
 *		The background worker that starts the engine and outlives it.
 */
#ifndef GPUJOIN_CLIENT_SUPERVISOR_H
#define GPUJOIN_CLIENT_SUPERVISOR_H

#include "postmaster/bgworker.h"

/* Asks the postmaster for a supervisor. Returns NULL if no worker slot is free. */
extern BackgroundWorkerHandle *gj_launch_supervisor(void);

/*
 * Starts an engine as a child of this process, listening at "socket", or at GJ_SOCKET_NAME if that
 * is NULL. It logs to the descriptor "output", and exits when the pipe *lifeline is closed.
 */
extern pid_t gj_spawn_engine(char *socket, int output, int *lifeline);

/*
 * Closes the lifeline, reaps the engine, and logs its status unless it exited normally.
 * Returns false if it is still there, because it cannot be killed.
 */
extern bool gj_stop_engine(pid_t pid, int lifeline);

extern PGDLLEXPORT void gpujoin_supervisor_main(Datum argument);

#endif
