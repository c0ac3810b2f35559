/*
 * supervisor.h
 *		The background worker that starts the engine and outlives it.
 */
#ifndef GPUJOIN_CLIENT_SUPERVISOR_H
#define GPUJOIN_CLIENT_SUPERVISOR_H

#include "postmaster/bgworker.h"

/* Asks the postmaster for a supervisor. Returns NULL if no worker slot is free. */
extern BackgroundWorkerHandle *gj_launch_supervisor(void);

extern PGDLLEXPORT void gpujoin_supervisor_main(Datum argument);

#endif
