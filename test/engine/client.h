/*
 * client.h
 *		One connection to the engine. A call that returns false has failed the test.
 */
#ifndef GPUJOIN_TEST_ENGINE_CLIENT_H
#define GPUJOIN_TEST_ENGINE_CLIENT_H

#include "table.h"

typedef struct Client
{
	int socket;
	GjReply reply; /* the last one */
	char *buffer;  /* the buffer that came with it, or NULL */
} Client;

extern Client client_open(void);
extern void client_close(Client *client);

/* Sends any bytes. The reply may be an error. */
extern bool client_exchange(Client *client, const void *message, size_t size);

/* The second half of that, for a request that the caller has sent. */
extern bool client_receive(Client *client);

/* Send a request, in the current version, and check the status of the reply. */
extern bool client_expect(Client *client, GjRequest request, GjStatus status);
extern bool client_do(Client *client, GjRequest request);
extern bool client_op(Client *client, GjOp op);

/* A job of the kind, metric and element given, for the device under test. */
extern GjSpec spec_for(GjJobKind kind, GjFormat format, double eps, uint32_t flags);

extern bool client_create(Client *client, GjSpec spec);

/* Opens another connection to a job. */
extern bool client_attach(Client *client, uint64_t token);

/* Borrows a buffer, copies records into it, and puts it. */
extern bool client_put(Client *client, GjRowsHeader rows, const void *records, size_t bytes);

/* Puts rows begin to end, in as few buffers as they fit. */
extern bool client_load(Client *client, GjSide side, const Table *table, int64_t begin,
						int64_t end);

/* Starts the job, and checks that it fails with the status. */
extern bool client_fails(Client *client, GjStatus status);

/* Fetches a batch. Returns false, without failing, at the end of the result too. */
extern bool client_next(Client *client);

/* Asks for the activity on a connection of its own. report may be NULL. */
extern bool client_expect_report(GjActivityReport *report);

/* Waits until the engine has no job, and no job's memory. */
extern bool client_expect_rest(void);

#endif
