/*
 * launch.h
 *		Getting an engine started when a connection finds none.
 *
 * Normally a supervisor (supervisor.h) starts the engine that the whole server shares. If no worker
 * slot is free for one, a backend can start its own engine, which serves a single join.
 */
#ifndef GPUJOIN_CLIENT_LAUNCH_H
#define GPUJOIN_CLIENT_LAUNCH_H

#include "datatype/timestamp.h"
#include "postmaster/bgworker.h"

#include "common/protocol.h"

/* The path of an engine's socket, relative to the data directory. */
typedef struct GjSocketName
{
	char text[GJ_NAME_BYTES];
} GjSocketName;

/* An engine that is a child of this backend. It is all zeros until it is started. */
typedef struct GjOwnEngine
{
	pid_t pid;    /* 0 if there is no process to reap */
	int lifeline; /* a pipe; the engine exits when it closes, as it does if the backend dies */
	GjSocketName socket;
} GjOwnEngine;

/* One connection's attempts. The caller sets began and own_engine, and zeroes the rest. */
typedef struct GjLaunch
{
	TimestampTz began;
	GjOwnEngine *own_engine; /* started if no worker slot is free; NULL to raise an error instead */
	BackgroundWorkerHandle *supervisor;
	int count; /* of supervisors registered so far */
} GjLaunch;

/* Makes sure that an engine is starting, or raises an error. Call it until an engine answers. */
extern void gj_launch_advance(GjLaunch *launch);

/* Stops and reaps the engine, if it was started. Raises no error. */
extern void gj_own_engine_stop(GjOwnEngine *engine);

#endif
