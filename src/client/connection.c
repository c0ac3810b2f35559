/*
 * connection.c
 *		The socket to the engine: reaching it, waiting on it, mapping its buffers, and letting go.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/resowner.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "client/connection.h"
#include "client/supervisor.h"
#include "common/wire.h"

/* Results come in the same few buffers again and again, so their mappings are worth keeping. */
#define MAPPINGS 16

#define MAX_LAUNCHES 3
#define POLL_MILLISECONDS 2
#define START_MILLISECONDS 60000

/* Sessions that start together can fill the worker slots for a moment with their supervisors. */
#define SLOT_MILLISECONDS 2000

struct GjConnection
{
	int socket; /* -1 once closed */
	ResourceOwner owner;
	dlist_node node; /* in open_connections while the socket is open */
	MemoryContextCallback on_reset;
	unsigned next_slot;
	GjMapping mappings[MAPPINGS];
};

/* The attempts so far to have an engine started. */
typedef struct Launch
{
	TimestampTz began;
	BackgroundWorkerHandle *supervisor;
	int count;
} Launch;

static dlist_head open_connections = DLIST_STATIC_INIT(open_connections);

static void
close_descriptor(int *descriptor)
{
	if (*descriptor < 0)
		return;
	close(*descriptor);
	ReleaseExternalFD();
	*descriptor = -1;
}

static void
unmap(GjMapping *mapping)
{
	if (mapping->name == 0)
		return;
	munmap(mapping->data, GJ_BUFFER_BYTES);
	close_descriptor(&mapping->descriptor);
	*mapping = (GjMapping){0};
}

void
gj_disconnect(GjConnection *connection)
{
	if (connection->socket < 0)
		return;
	for (int i = 0; i < MAPPINGS; i++)
		unmap(&connection->mappings[i]);
	close_descriptor(&connection->socket);
	dlist_delete(&connection->node);
}

static void
disconnect_on_reset(void *connection)
{
	gj_disconnect(connection);
}

/* A cursor that fails in a subtransaction keeps its memory, but not its resources. */
static void
disconnect_on_release(ResourceReleasePhase phase, bool is_commit, bool is_top_level, void *unused)
{
	dlist_mutable_iter iterator;

	if (phase != RESOURCE_RELEASE_BEFORE_LOCKS)
		return;
	dlist_foreach_modify (iterator, &open_connections)
	{
		GjConnection *connection = dlist_container(GjConnection, node, iterator.cur);

		if (connection->owner == CurrentResourceOwner)
			gj_disconnect(connection);
	}
}

static GjConnection *
new_connection(void)
{
	static bool watching_owners = false;
	GjConnection *connection = palloc0(sizeof(GjConnection));

	if (!watching_owners)
		RegisterResourceReleaseCallback(disconnect_on_release, NULL);
	watching_owners = true;

	connection->socket = -1;
	connection->owner = CurrentResourceOwner;
	connection->on_reset.func = disconnect_on_reset;
	connection->on_reset.arg = connection;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &connection->on_reset);
	return connection;
}

/* Waits for an event on the socket or, with no event, for a moment. */
static void
wait_for(int socket, int event)
{
	(void) WaitLatchOrSocket(MyLatch,
							 WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (event != 0 ? event : WL_TIMEOUT),
							 socket, POLL_MILLISECONDS, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

/* Returns false if no engine listens. */
static bool
open_socket(GjConnection *connection)
{
	if (!AcquireExternalFD())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				errmsg("too many joins are open in this session"),
				errhint("Close some cursors, or raise max_files_per_process."));
	ReleaseExternalFD();

	/* EAGAIN means that the engine is there, with its backlog full. */
	while ((connection->socket = gj_wire_connect(GJ_SOCKET_NAME, SOCK_NONBLOCK)) < 0 &&
		   errno == EAGAIN)
		wait_for(PGINVALID_SOCKET, 0);
	if (connection->socket < 0 && errno != ENOENT && errno != ECONNREFUSED)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not connect to the gpujoin engine: %m"));
	if (connection->socket < 0)
		return false;

	ReserveExternalFD();
	dlist_push_head(&open_connections, &connection->node);
	return true;
}

static bool
should_retry(GjConnection *connection, int event)
{
	if (errno == EAGAIN)
	{
		wait_for(connection->socket, event);
		return true;
	}
	if (errno != EPIPE && errno != ECONNRESET)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not communicate with the gpujoin engine: %m"));
	return false;
}

/* Returns false if the engine has gone. */
static bool
try_exchange(GjConnection *connection, GjRequest *request, GjReply *reply, int *descriptor)
{
	ssize_t size;

	CHECK_FOR_INTERRUPTS();
	request->version = GJ_PROTOCOL_VERSION;
	while (gj_wire_send(connection->socket, request, sizeof(*request), -1) != 0)
		if (!should_retry(connection, WL_SOCKET_WRITEABLE))
			return false;
	while ((size = gj_wire_receive(connection->socket, reply, sizeof(*reply), descriptor)) < 0)
		if (!should_retry(connection, WL_SOCKET_READABLE))
			return false;

	if (size > 0 && (size != sizeof(*reply) || reply->version != GJ_PROTOCOL_VERSION))
	{
		if (descriptor != NULL && *descriptor >= 0)
			close(*descriptor);
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the gpujoin engine and library are of different versions"),
				errhint("After an upgrade, reconnect, and let the old engine exit or restart the "
						"server."));
	}
	return size > 0;
}

static void
report_lost_engine(void)
{
	ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("the gpujoin engine stopped unexpectedly"),
			errhint("The server log may say why. The next join starts a new engine."));
}

/* Sees to it that a supervisor is on its way, or gives up. */
static void
advance_launch(Launch *launch)
{
	TimestampTz now = GetCurrentTimestamp();
	pid_t pid;
	bool pending = launch->supervisor != NULL &&
				   GetBackgroundWorkerPid(launch->supervisor, &pid) != BGWH_STOPPED;

	if ((!pending && launch->count == MAX_LAUNCHES) ||
		TimestampDifferenceExceeds(launch->began, now, START_MILLISECONDS))
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("the gpujoin engine did not start"),
				errhint("The server log may say why."));
	if (pending)
		return;

	launch->supervisor = gj_launch_supervisor();
	if (launch->supervisor != NULL)
		launch->count++;
	else if (TimestampDifferenceExceeds(launch->began, now, SLOT_MILLISECONDS))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the gpujoin engine"),
				errdetail("No background worker slot is free."),
				errhint("Raise max_worker_processes."));
}

GjConnection *
gj_connect(GjRequest *request, GjReply *reply)
{
	GjConnection *connection = new_connection();
	Launch launch = {.began = GetCurrentTimestamp()};

	/* An engine that is exiting may accept a connection and never answer it. */
	while (!open_socket(connection) || !try_exchange(connection, request, reply, NULL))
	{
		gj_disconnect(connection);
		advance_launch(&launch);
		wait_for(PGINVALID_SOCKET, 0);
	}
	return connection;
}

GjConnection *
gj_connect_again(GjRequest *request, GjReply *reply)
{
	GjConnection *connection = new_connection();

	if (!open_socket(connection) || !try_exchange(connection, request, reply, NULL))
		report_lost_engine();
	return connection;
}

static void
report_mapping_failure(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
			errmsg("could not map a buffer of the gpujoin engine: %m"));
}

/* Takes over the descriptor. */
static GjMapping *
map_buffer(GjConnection *connection, uint64 name, int descriptor)
{
	GjMapping *mapping;
	void *data;

	for (mapping = connection->mappings; mapping < connection->mappings + MAPPINGS; mapping++)
		if (mapping->name == name)
		{
			close_descriptor(&descriptor);
			return mapping;
		}

	/* No caller holds more than two buffers, so a slot is always found. */
	do
		mapping = &connection->mappings[connection->next_slot++ % MAPPINGS];
	while (mapping->held);
	unmap(mapping);

	data = mmap(NULL, GJ_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
	if (data == MAP_FAILED)
	{
		int failure = errno;

		close_descriptor(&descriptor);
		errno = failure;
		report_mapping_failure();
	}
	*mapping = (GjMapping){.name = name, .data = data, .descriptor = descriptor};
	return mapping;
}

GjMapping *
gj_exchange(GjConnection *connection, GjRequest *request, GjReply *reply)
{
	GjMapping *mapping;
	int descriptor;

	if (connection->socket < 0)
		elog(ERROR, "the connection to the gpujoin engine is closed");
	if (!try_exchange(connection, request, reply, &descriptor))
		report_lost_engine();
	if (descriptor >= 0)
		ReserveExternalFD();
	if (reply->error.status != GJ_OK || reply->buffer == 0)
	{
		close_descriptor(&descriptor);
		return NULL;
	}
	mapping = map_buffer(connection, reply->buffer, descriptor);
	mapping->held = true;
	return mapping;
}

void
gj_prefault(GjMapping *mapping, size_t bytes)
{
	if (mapping->descriptor < 0)
		return;

	/* Mapping the range again works on every kernel, which MADV_POPULATE_WRITE does not. */
	if (bytes > 0 &&
		mmap(mapping->data, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
			 mapping->descriptor, 0) == MAP_FAILED)
		report_mapping_failure();
	close_descriptor(&mapping->descriptor);
}
