/*
 * connection.h
 *		A connection to the engine, and the buffers mapped through it.
 *
 * A connection belongs to the memory context and the resource owner that were current when it was
 * opened, and closes when either goes, so no error path has to think of it. Every wait can be
 * interrupted, and ends if the engine makes no progress. job.h says what to send.
 */
#ifndef GPUJOIN_CLIENT_CONNECTION_H
#define GPUJOIN_CLIENT_CONNECTION_H

#include "client/own_engine.h"

typedef struct GjConnection GjConnection;

/* One of the engine's buffers, mapped into this process. */
typedef struct GjMapping
{
	uint64 name; /* 0 if nothing is mapped */
	char *data;
	int descriptor; /* kept until the pages are prefaulted, then -1 */
	bool held;      /* in use, so its slot is not given to another buffer */
} GjMapping;

/*
 * Starts the engine if none is running, and exchanges the first message with it. With no worker
 * slot free for that, it fails, or else if insistent starts an engine that ends with the
 * connection.
 */
extern GjConnection *gj_connect(GjRequest *request, GjReply *reply, bool insistent);

extern GjSocketName gj_socket_name(const GjConnection *connection);

/* The same for a request about an existing job, which a new engine could not answer. */
extern GjConnection *gj_connect_again(GjSocketName name, GjRequest *request, GjReply *reply);

/* One exchange with an engine, if it is running. Returns false if it is not. */
extern bool gj_ask_once(GjSocketName name, GjRequest *request, GjReply *reply);

/*
 * Exchanges a message, and returns the reply's buffer, held, or NULL if it has none. The caller
 * looks at reply->error. Losing the engine raises an error.
 */
extern GjMapping *gj_exchange(GjConnection *connection, GjRequest *request, GjReply *reply);

/* The same, but the buffer is prefaulted, and stays mapped until the connection closes. */
extern char *gj_exchange_for_good(GjConnection *connection, GjRequest *request, GjReply *reply);

/* Maps the first bytes of a buffer at one stroke, which is far cheaper than a fault a page. */
extern void gj_prefault(GjMapping *mapping, size_t bytes);

/* Unmaps the buffers and closes the socket. It may be called twice. */
extern void gj_disconnect(GjConnection *connection);

#endif
