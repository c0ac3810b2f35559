/*
 * client.c
 *		Requests and replies, with a time limit on each.
 */
#include "client.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/wire.h"
#include "engine.h"

Client
client_open(void)
{
	return (Client){.socket = engine_connect()};
}

static void
unmap(Client *client)
{
	if (client->buffer != NULL)
		munmap(client->buffer, GJ_BUFFER_BYTES);
	client->buffer = NULL;
}

void
client_close(Client *client)
{
	unmap(client);
	if (client->socket >= 0)
		close(client->socket);
	client->socket = -1;
}

static bool
lose_engine(Client *client, bool hung)
{
	test_fail(hung ? "the engine does not answer" : "the engine closed the connection");
	shared_engine_broke(hung);
	client_close(client);
	return false;
}

bool
client_exchange(Client *client, const void *message, size_t size)
{
	if (gj_wire_send(client->socket, message, size, -1) != 0)
		return lose_engine(client, false);
	return client_receive(client);
}

bool
client_receive(Client *client)
{
	struct pollfd answer = {.fd = client->socket, .events = POLLIN};
	int descriptor;

	unmap(client);
	if (poll(&answer, 1, (int) (patience() * 1000)) == 0)
		return lose_engine(client, true);
	if (gj_wire_receive(client->socket, &client->reply, sizeof(GjReply), &descriptor) !=
		sizeof(GjReply))
		return lose_engine(client, false);
	if (descriptor >= 0)
	{
		void *memory =
			mmap(NULL, GJ_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);

		client->buffer = memory != MAP_FAILED ? memory : NULL;
		close(descriptor);
	}
	if (client->reply.error.status == GJ_ERROR_GPU)
		shared_engine_broke(false);
	return CHECK(client->reply.version == GJ_PROTOCOL_VERSION, "the reply has another version") &&
		   CHECK((client->reply.buffer != 0) == (client->buffer != NULL),
				 "a buffer's name and its memory did not come together");
}

bool
client_expect(Client *client, GjRequest request, GjStatus status)
{
	request.version = GJ_PROTOCOL_VERSION;
	return client_exchange(client, &request, sizeof(request)) &&
		   CHECK(client->reply.error.status == status, "operation %d has status %d, not %d (%s)",
				 request.op, client->reply.error.status, status, client->reply.error.detail);
}

bool
client_do(Client *client, GjRequest request)
{
	return client_expect(client, request, GJ_OK);
}

bool
client_op(Client *client, GjOp op)
{
	return client_do(client, (GjRequest){.op = op});
}

GjSpec
spec_for(GjJobKind kind, GjFormat format, double eps, uint32_t flags)
{
	return (GjSpec){.kind = kind,
					.metric = format.metric,
					.element = format.element,
					.spheroid = format.spheroid,
					.device = options.device,
					.flags = flags,
					.eps = eps,
					.parts = 1};
}

bool
client_create(Client *client, GjSpec spec)
{
	return client_do(client, (GjRequest){.op = GJ_OP_CREATE, .spec = spec});
}

bool
client_attach(Client *client, uint64_t token)
{
	*client = client_open();
	return client_do(client, (GjRequest){.op = GJ_OP_ATTACH, .token = token});
}

bool
client_put(Client *client, GjRowsHeader rows, const void *records, size_t bytes)
{
	if (!client_op(client, GJ_OP_BORROW) || !CHECK(client->buffer != NULL, "no buffer was lent"))
		return false;
	memcpy(client->buffer, records, bytes);

	/* Whatever reads past the last record finds NaNs. */
	memset(client->buffer + bytes, 0xff,
		   GJ_BUFFER_BYTES - bytes < 256 ? GJ_BUFFER_BYTES - bytes : 256);
	return client_do(
		client, (GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = client->reply.buffer, .rows = rows});
}

bool
client_load(Client *client, GjSide side, const Table *table, int64_t begin, int64_t end)
{
	int64_t capacity = (int64_t) (GJ_BUFFER_BYTES / table->stride);

	for (; begin < end; begin += capacity)
	{
		GjRowsHeader rows = {side, table->format.dims,
							 (int32_t) (end - begin < capacity ? end - begin : capacity)};

		if (!client_put(client, rows, table_record(table, begin), rows.count * table->stride))
			return false;
	}
	return true;
}

bool
client_fails(Client *client, GjStatus status)
{
	GjRequest start = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_START};

	/* The failure may or may not be there in time for this reply. */
	return client_exchange(client, &start, sizeof(start)) &&
		   client_expect(client, (GjRequest){.op = GJ_OP_NEXT}, status);
}

bool
client_next(Client *client)
{
	return client_op(client, GJ_OP_NEXT) && client->buffer != NULL &&
		   CHECK(client->reply.batch_rows > 0, "a batch is empty");
}

bool
client_expect_report(GjActivityReport *report)
{
	Client client = client_open();
	bool answered = client_do(&client, (GjRequest){.op = GJ_OP_ACTIVITY, .index = INT64_MAX});

	if (report != NULL)
		*report = client.reply.activity;
	client_close(&client);
	return answered;
}

bool
client_expect_rest(void)
{
	double deadline = now() + patience();
	GjActivityReport report;

	while (client_expect_report(&report))
	{
		if (report.jobs == 0 && report.memory.held == 0)
			return true;
		if (!CHECK(now() < deadline, "with no connection, %d jobs hold %lld bytes", report.jobs,
				   (long long) report.memory.held))
		{
			shared_engine_broke(true);
			break;
		}
		poll(NULL, 0, 1);
	}
	return false;
}
