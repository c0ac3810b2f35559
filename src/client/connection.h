/*
 * connection.h
 *		A connection to the engine, and the buffers mapped through it.
 *
 * A connection belongs to the memory context and the resource owner that were current when it was
 * opened, and closes when either is released, so error paths need no cleanup. Every wait can be
 * interrupted, and ends if the engine makes no progress. job.h wraps the individual requests.
 *
 * When the engine is lost or refuses, an ordinary connection raises an error. A *soft* one, whose
 * user has another way to do the join, keeps the failure. From then on it answers every request
 * with an empty reply, and its buffers stay mapped until it closes.
 */
#ifndef GPUJOIN_CLIENT_CONNECTION_H
#define GPUJOIN_CLIENT_CONNECTION_H

#include "client/launch.h"
#include "common/protocol.h"

typedef struct GjConnection GjConnection;

/* One of the engine's buffers, mapped into this process. */
typedef struct GjMapping
{
	uint64 name; /* GjReply.buffer, or 0 if nothing is mapped */
	char *data;
	int descriptor; /* kept until the pages are prefaulted, then -1 */
	bool held;      /* in use, so its slot is not given to another buffer */
} GjMapping;

/* Connects, starting the engine if none is running, and exchanges the first message. */
extern GjConnection *gj_connect(GjRequest *request, GjReply *reply, bool is_soft);

/* Memory of GJ_PAYLOAD_BYTES, whose first bytes follow a request. It gets what follows the reply.
 */
typedef struct GjPayload
{
	char *data;
	size_t bytes;
} GjPayload;

/* gj_connect() for a soft connection, with a payload. */
extern GjConnection *gj_connect_with_payload(GjRequest *request, GjReply *reply, GjPayload payload);

/* Lets a connection outlast its resource owner, until its next request. */
extern void gj_connection_keep(GjConnection *connection);

/* A request on a connection that was kept. False if the engine has closed that meanwhile. */
extern bool gj_exchange_again(GjConnection *connection, GjRequest *request, GjReply *reply,
							  GjPayload payload);

/* Raises the failure as an error, or keeps it if it is the first of a soft connection. */
extern void gj_connection_fail(GjConnection *connection, GjFailure failure);

/* The failure that a soft connection has kept, in words, or NULL. */
extern const char *gj_connection_failure(const GjConnection *connection);

/* Like gj_connect(), for a request about an existing job: it fails if the job's engine is gone. */
extern GjConnection *gj_connect_again(GjRequest *request, GjReply *reply, bool is_soft);

/* Connects, exchanges one message and disconnects. Returns false if no engine answers. */
extern bool gj_ask_once(GjRequest *request, GjReply *reply);

/*
 * Sends a request and waits for the reply. Returns the reply's buffer, marked as held, or NULL if
 * it has none. The caller must check reply->error. It fails if the engine is lost.
 */
extern GjMapping *gj_exchange(GjConnection *connection, GjRequest *request, GjReply *reply);

/* Like gj_exchange(), but the buffer is prefaulted and stays mapped until the connection closes. */
extern char *gj_exchange_for_slab(GjConnection *connection, GjRequest *request, GjReply *reply);

/* Faults in a buffer's first bytes in one cheap call, and closes its descriptor. Acts only once. */
extern void gj_prefault(GjMapping *mapping, size_t bytes);

/* Unmaps the buffers and closes the socket. It may be called twice. */
extern void gj_disconnect(GjConnection *connection);

#endif
