/*
 * cache_line.c
 *		Keeps one connection without a job, and replaces it when the engine has closed it.
 *
 * A new connection takes longer than a search on a GPU. The engine closes an idle one after a
 * second, so it costs nothing there, and no request depends on the one before.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "client/cache_line.h"
#include "client/connection.h"

static MemoryContext context; /* of the connection */
static GjConnection *line;    /* NULL during a request, so that an error leaves it unused */

char *
gj_line_payload(void)
{
	static char *payload;

	if (payload == NULL)
		payload = MemoryContextAlloc(TopMemoryContext, GJ_PAYLOAD_BYTES);
	return payload;
}

static GjConnection *
connect_anew(GjRequest *request, GjReply *reply, GjPayload payload)
{
	MemoryContext outer;
	GjConnection *connection;

	if (context == NULL)
		context = AllocSetContextCreate(TopMemoryContext, "gpujoin line", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(context);
	outer = MemoryContextSwitchTo(context);
	connection = gj_connect_with_payload(request, reply, payload);
	MemoryContextSwitchTo(outer);
	return connection;
}

GjCacheReply
gj_line_ask(const GjSpec *spec, const GjCacheRequest *request, size_t bytes)
{
	GjRequest whole = {.op = GJ_OP_CACHE, .spec = *spec, .cache = *request};
	GjPayload payload = {gj_line_payload(), bytes};
	GjConnection *connection = line;
	GjReply reply;

	line = NULL;
	if (connection == NULL || !gj_exchange_again(connection, &whole, &reply, payload))
		connection = connect_anew(&whole, &reply, payload);
	if (gj_connection_failure(connection) != NULL)
	{
		MemoryContextReset(context);
		return (GjCacheReply){0};
	}
	gj_connection_keep(line = connection);
	if (reply.error.status != GJ_OK)
		return (GjCacheReply){0};
	if ((uint64) reply.cache.count > GJ_PAYLOAD_BYTES / sizeof(GjCacheMatch))
		elog(ERROR, "the gpujoin engine sent " INT64_FORMAT " entries", (int64) reply.cache.count);
	return reply.cache;
}
