/*
 * server.h
 *		The engine's main loop.
 */
#ifndef GPUJOIN_ENGINE_SERVER_SERVER_H
#define GPUJOIN_ENGINE_SERVER_SERVER_H

#include <stdint.h>

typedef struct GjServerOptions
{
	int parent_fd; /* the parent's pipe (common/protocol.h), or -1 */
	double idle_seconds;
	int64_t memory_limit;
	const char *program; /* the path that the engine was started by */
} GjServerOptions;

/* Serves connections, and returns when the engine should exit. */
extern void gj_server_run(int listener, GjServerOptions options);

#endif
