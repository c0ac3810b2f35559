/*
 * own_engine.h
 *		An engine for one join, for when no worker slot is free to start the server's.
 */
#ifndef GPUJOIN_CLIENT_OWN_ENGINE_H
#define GPUJOIN_CLIENT_OWN_ENGINE_H

#include "common/protocol.h"

/* Relative to the data directory. */
typedef struct GjSocketName
{
	char text[GJ_NAME_BYTES];
} GjSocketName;

/* It begins as zeros. */
typedef struct GjOwnEngine
{
	pid_t pid; /* 0 if there is no process to reap */
	int lifeline;
	GjSocketName socket;
} GjOwnEngine;

/* Returns at once. The engine listens at its socket soon after. */
extern void gj_own_engine_start(GjOwnEngine *engine);

extern bool gj_own_engine_has_exited(const GjOwnEngine *engine);

/* Does nothing unless it has been started. It raises no error. */
extern void gj_own_engine_stop(GjOwnEngine *engine);

#endif
