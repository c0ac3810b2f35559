/*
 * launch.h
 *		The attempts of one connection to have an engine started.
 */
#ifndef GPUJOIN_CLIENT_LAUNCH_H
#define GPUJOIN_CLIENT_LAUNCH_H

#include "datatype/timestamp.h"
#include "postmaster/bgworker.h"

#include "client/own_engine.h"

typedef struct GjLaunch
{
	TimestampTz began;
	BackgroundWorkerHandle *supervisor;
	int count;
	GjOwnEngine *own_engine;
} GjLaunch;

/* With no worker slot free, it starts own_engine, or fails if that is NULL. */
extern GjLaunch gj_launch_begin(GjOwnEngine *own_engine);

/* Sees to it that an engine is on its way, or gives up. Call it for as long as none answers. */
extern void gj_launch_advance(GjLaunch *launch);

#endif
