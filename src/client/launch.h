/*
 * launch.h
 *		Getting a supervisor (supervisor.h) to start the engine when a connection finds none.
 */
#ifndef GPUJOIN_CLIENT_LAUNCH_H
#define GPUJOIN_CLIENT_LAUNCH_H

#include "datatype/timestamp.h"
#include "postmaster/bgworker.h"

/*
 * Why the engine cannot do a join, as the parts of an error. The detail and the hint may be NULL.
 */
typedef struct GjFailure
{
	int sqlstate;
	const char *message;
	const char *detail;
	const char *hint;
} GjFailure;

/* One connection's attempts. The caller sets began and is_hurried, and zeroes the rest. */
typedef struct GjLaunch
{
	TimestampTz began;
	bool
		is_hurried; /* the caller can do without the engine, so it hardly waits for a worker slot */
	BackgroundWorkerHandle *supervisor;
	int count; /* of supervisors registered so far */
} GjLaunch;

/* Makes sure that an engine is starting, or returns why not. Call it until an engine answers. */
extern const GjFailure *gj_launch_advance(GjLaunch *launch);

#endif
