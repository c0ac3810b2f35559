/*
 * connection.c
 *		The socket to the engine: connecting, waiting for replies, mapping buffers, and closing.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/timestamp.h"

#include "client/connection.h"
#include "client/launch.h"
#include "client/wait_event.h"
#include "client/watch.h"
#include "common/buffer_map.h"
#include "common/wire.h"
#include "support/settings.h"

/* Results come in the same few buffers again and again, so their mappings are worth keeping. */
#define MAPPINGS 16

#define POLL_MILLISECONDS 2

#define CANNOT_MAP "could not map a buffer of the gpujoin engine"

/* A buffer that stays mapped until the connection closes. */
typedef struct LastingMapping
{
	slist_node node;
	GjMapping mapping;
} LastingMapping;

struct GjConnection
{
	int socket;        /* -1 once closed */
	ino_t socket_file; /* its inode, which changes when the engine is replaced */
	GjWatch watch;     /* on the engine's progress, while a request waits */
	bool waited_long;  /* the last request waited for GJ_WATCH_MILLISECONDS or more */
	const char *stall; /* why we gave up on the engine, or NULL if it closed the connection */
	bool is_soft;
	const char *failure; /* of a soft connection, or NULL */
	int requests;        /* made so far */
	GjPayload payload;   /* of the request in hand, or zeros */
	ResourceOwner owner;
	dlist_node node; /* in open_connections until it has ended */
	bool ended;
	MemoryContextCallback on_reset;
	unsigned next_slot;
	GjMapping mappings[MAPPINGS];
	slist_head lasting;
};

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

static void
close_socket(GjConnection *connection)
{
	gj_watch_end(&connection->watch);
	if (connection->socket < 0)
		return;
	for (int i = 0; i < MAPPINGS; i++)
		unmap(&connection->mappings[i]);
	while (!slist_is_empty(&connection->lasting))
		unmap(&slist_container(LastingMapping, node, slist_pop_head_node(&connection->lasting))
				   ->mapping);
	close_descriptor(&connection->socket);
}

void
gj_disconnect(GjConnection *connection)
{
	if (connection->ended)
		return;
	connection->ended = true;
	dlist_delete(&connection->node);
	close_socket(connection);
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
new_connection(bool is_soft)
{
	static bool watching_owners = false;
	GjConnection *connection = palloc0(sizeof(GjConnection));

	if (!watching_owners)
		RegisterResourceReleaseCallback(disconnect_on_release, NULL);
	watching_owners = true;

	connection->socket = -1;
	connection->is_soft = is_soft;
	connection->watch.question = -1;
	connection->owner = CurrentResourceOwner;
	connection->on_reset.func = disconnect_on_reset;
	connection->on_reset.arg = connection;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &connection->on_reset);
	dlist_push_head(&open_connections, &connection->node);
	return connection;
}

void
gj_connection_fail(GjConnection *connection, GjFailure failure)
{
	if (!connection->is_soft)
		ereport(ERROR, errcode(failure.sqlstate), errmsg_internal("%s", failure.message),
				failure.detail != NULL ? errdetail_internal("%s", failure.detail) : 0,
				failure.hint != NULL ? errhint("%s", failure.hint) : 0);
	if (connection->failure == NULL)
		connection->failure = MemoryContextStrdup(
			GetMemoryChunkContext(connection),
			psprintf("%s.%s%s", failure.message, failure.detail != NULL ? " " : "",
					 failure.detail != NULL ? failure.detail : ""));
}

const char *
gj_connection_failure(const GjConnection *connection)
{
	return connection->failure;
}

/* Fails for the reason in errno, and returns false. */
static bool
fail_with_errno(GjConnection *connection, int sqlstate, const char *message)
{
	gj_connection_fail(connection, (GjFailure){sqlstate, psprintf("%s: %m", message)});
	return false;
}

/* Waits for an event on the socket or, with no event, for a moment. */
static void
wait_for(int socket, int event, GjWait wait)
{
	(void) WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | WL_TIMEOUT | event,
							 socket, event != 0 ? GJ_WATCH_MILLISECONDS : POLL_MILLISECONDS,
							 gj_wait_event(wait));
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

/* Returns the inode of the socket's file, or 0 if there is no such file. */
static ino_t
find_socket_file(void)
{
	struct stat file;

	return stat(GJ_SOCKET_NAME, &file) == 0 ? file.st_ino : 0;
}

/*
 * Whether to go on waiting. An engine that is stuck in the driver cannot even be killed, so its
 * connections stay open, and only the loss of its socket's file shows that it has been replaced.
 */
static bool
is_worth_waiting(GjConnection *connection)
{
	if (!gj_watch_is_due(&connection->watch))
		return true;
	connection->waited_long = true;
	connection->stall = gj_watch_step(&connection->watch);
	return connection->stall == NULL && find_socket_file() == connection->socket_file;
}

/* Connects the socket. Returns false if no engine listens. */
static bool
open_socket(GjConnection *connection)
{
	Assert(connection->socket < 0 && !connection->ended);
	if (!AcquireExternalFD())
	{
		gj_connection_fail(connection,
						   (GjFailure){ERRCODE_INSUFFICIENT_RESOURCES,
									   "too many joins are open in this session", NULL,
									   "Close some cursors, or raise max_files_per_process."});
		return false;
	}
	ReleaseExternalFD();

	/* EAGAIN means that the engine is there, with its backlog full. */
	connection->socket_file = find_socket_file();
	connection->watch = gj_watch_begin();
	while ((connection->socket = gj_wire_connect(GJ_SOCKET_NAME, SOCK_NONBLOCK)) < 0 &&
		   errno == EAGAIN)
	{
		wait_for(PGINVALID_SOCKET, 0, GJ_WAIT_START);
		if (!is_worth_waiting(connection))
			return false;
	}
	if (connection->socket < 0 && errno != ENOENT && errno != ECONNREFUSED)
		fail_with_errno(connection, ERRCODE_SYSTEM_ERROR,
						"could not connect to the gpujoin engine");
	if (connection->socket < 0)
		return false;

	ReserveExternalFD();
	gj_watch_end(&connection->watch);
	connection->socket_file = find_socket_file();
	return true;
}

/* After a failed send or receive, waits if it would have blocked. False if the engine is lost. */
static bool
should_retry(GjConnection *connection, int event, GjOp op)
{
	if (errno == EAGAIN)
	{
		wait_for(connection->socket, event,
				 op == GJ_OP_NEXT                           ? GJ_WAIT_RESULTS
				 : op == GJ_OP_BORROW || op == GJ_OP_CHARGE ? GJ_WAIT_BUFFER
															: GJ_WAIT_REPLY);
		return is_worth_waiting(connection);
	}
	if (errno != EPIPE && errno != ECONNRESET)
		fail_with_errno(connection, ERRCODE_SYSTEM_ERROR,
						"could not communicate with the gpujoin engine");
	return false;
}

/* Sends a request and receives the reply. Returns false if the engine has gone or is stuck. */
static bool
try_exchange(GjConnection *connection, GjRequest *request, GjReply *reply, int *descriptor)
{
	GjPayload payload = connection->payload;
	struct iovec sent[] = {{request, sizeof(*request)}, {payload.data, payload.bytes}};
	struct iovec received[] = {{reply, sizeof(*reply)},
							   {payload.data, payload.data != NULL ? GJ_PAYLOAD_BYTES : 0}};
	ssize_t size;

	CHECK_FOR_INTERRUPTS();
	if (connection->is_soft && ++connection->requests == gj_debug_lose_engine)
		gj_connection_fail(connection,
						   (GjFailure){ERRCODE_SYSTEM_ERROR, "gpujoin.debug_lose_engine is set"});
	if (connection->failure != NULL)
		return false;
	request->version = GJ_PROTOCOL_VERSION;
	connection->watch = gj_watch_begin();
	connection->waited_long = false;
	while (gj_wire_send_parts(connection->socket, sent, -1) != 0)
		if (!should_retry(connection, WL_SOCKET_WRITEABLE, request->op))
			return false;
	while ((size = gj_wire_receive_parts(connection->socket, received, descriptor)) < 0)
		if (!should_retry(connection, WL_SOCKET_READABLE, request->op))
			return false;
	if (size == 0)
		return false;
	gj_watch_end(&connection->watch);

	if ((size_t) size - sizeof(*reply) > received[1].iov_len ||
		reply->version != GJ_PROTOCOL_VERSION)
	{
		if (descriptor != NULL && *descriptor >= 0)
			close(*descriptor);
		gj_connection_fail(
			connection,
			(GjFailure){ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
						"the gpujoin engine and library are of different versions", NULL,
						"After an upgrade, reconnect, or restart the server if the library is "
						"preloaded. An old engine exits once its joins have ended."});
		return false;
	}
	return true;
}

/* Fails because a request got no answer, and empties its reply. */
static void
lose_engine(GjConnection *connection, GjReply *reply)
{
	if (connection->stall == NULL)
		connection->stall = gj_watch_explain_loss(&connection->watch);
	gj_connection_fail(
		connection,
		connection->stall != NULL
			? (GjFailure){ERRCODE_SYSTEM_ERROR, "the gpujoin engine stopped making progress",
						  connection->stall, "The next join starts a new engine."}
			: (GjFailure){ERRCODE_SYSTEM_ERROR, "the gpujoin engine stopped unexpectedly", NULL,
						  "The server log may say why. The next join starts a new engine."});
	gj_watch_end(&connection->watch);
	memset(reply, 0, sizeof(*reply));
}

static GjConnection *
connect_or_launch(GjConnection *connection, GjRequest *request, GjReply *reply)
{
	GjLaunch launch = {GetCurrentTimestamp(), connection->is_soft};
	const GjFailure *failure;

	/* An engine that is exiting may accept a connection and never answer it. */
	while (!open_socket(connection) || !try_exchange(connection, request, reply, NULL))
	{
		close_socket(connection);

		/* Time spent on a stuck engine does not count against the start of the next one. */
		if (connection->waited_long)
			launch.began = GetCurrentTimestamp();
		connection->waited_long = false;
		connection->stall = NULL;
		if (connection->failure == NULL && (failure = gj_launch_advance(&launch)) != NULL)
			gj_connection_fail(connection, *failure);
		if (connection->failure != NULL)
		{
			lose_engine(connection, reply);
			break;
		}
		wait_for(PGINVALID_SOCKET, 0, GJ_WAIT_START);
	}
	return connection;
}

GjConnection *
gj_connect(GjRequest *request, GjReply *reply, bool is_soft)
{
	return connect_or_launch(new_connection(is_soft), request, reply);
}

GjConnection *
gj_connect_with_payload(GjRequest *request, GjReply *reply, GjPayload payload)
{
	GjConnection *connection = new_connection(true);

	connection->payload = payload;
	return connect_or_launch(connection, request, reply);
}

void
gj_connection_keep(GjConnection *connection)
{
	connection->owner = NULL;
}

/* An engine that is stuck gets no second try. */
bool
gj_exchange_again(GjConnection *connection, GjRequest *request, GjReply *reply, GjPayload payload)
{
	connection->owner = CurrentResourceOwner;
	connection->payload = payload;
	if (try_exchange(connection, request, reply, NULL))
		return true;
	if (connection->stall != NULL)
		lose_engine(connection, reply);
	return connection->failure != NULL;
}

GjConnection *
gj_connect_again(GjRequest *request, GjReply *reply, bool is_soft)
{
	GjConnection *connection = new_connection(is_soft);

	if (!open_socket(connection) || !try_exchange(connection, request, reply, NULL))
		lose_engine(connection, reply);
	return connection;
}

bool
gj_ask_once(GjRequest *request, GjReply *reply)
{
	GjConnection *connection = new_connection(false);
	bool answered = open_socket(connection) && try_exchange(connection, request, reply, NULL);

	if (connection->stall != NULL)
		ereport(WARNING, errmsg("the gpujoin engine does not answer"));
	gj_disconnect(connection);
	return answered && reply->error.status == GJ_OK;
}

/* Maps a buffer, and takes over its descriptor. After a failure, the mapping is all zeros. */
static GjMapping
map_anew(GjConnection *connection, uint64 name, int descriptor)
{
	char *data = gj_buffer_map(descriptor);
	int failure = errno;

	if (data != NULL)
		return (GjMapping){.name = name, .data = data, .descriptor = descriptor};
	close_descriptor(&descriptor);
	errno = failure;
	fail_with_errno(connection, ERRCODE_OUT_OF_MEMORY, CANNOT_MAP);
	return (GjMapping){0};
}

/* Finds a buffer's mapping, or makes one in a slot that is not held. Takes over the descriptor. */
static GjMapping *
map_buffer(GjConnection *connection, uint64 name, int descriptor)
{
	GjMapping *mapping;

	Assert(name != 0 && descriptor >= 0);
	for (mapping = connection->mappings; mapping < connection->mappings + MAPPINGS; mapping++)
		if (mapping->name == name)
		{
			close_descriptor(&descriptor);
			return mapping;
		}

	/* A caller holds far fewer than MAPPINGS buffers, so a slot is always found. */
	do
		mapping = &connection->mappings[connection->next_slot++ % MAPPINGS];
	while (mapping->held);
	unmap(mapping);
	*mapping = map_anew(connection, name, descriptor);
	return mapping;
}

/* Returns the descriptor of the reply's buffer, or -1 if it has none. */
static int
exchange(GjConnection *connection, GjRequest *request, GjReply *reply)
{
	int descriptor = -1;

	if (connection->socket < 0 && connection->failure == NULL)
		elog(ERROR, "the connection to the gpujoin engine is closed");
	if (!try_exchange(connection, request, reply, &descriptor))
	{
		lose_engine(connection, reply);
		return -1;
	}
	if (descriptor >= 0)
		ReserveExternalFD();
	if (reply->error.status != GJ_OK || reply->buffer == 0)
		close_descriptor(&descriptor);
	else if (descriptor < 0)
		elog(ERROR, "a buffer of the gpujoin engine came without its descriptor");
	return descriptor;
}

GjMapping *
gj_exchange(GjConnection *connection, GjRequest *request, GjReply *reply)
{
	int descriptor = exchange(connection, request, reply);
	GjMapping *mapping;

	if (descriptor < 0)
		return NULL;
	mapping = map_buffer(connection, reply->buffer, descriptor);
	mapping->held = mapping->data != NULL;
	return mapping->held ? mapping : NULL;
}

char *
gj_exchange_for_slab(GjConnection *connection, GjRequest *request, GjReply *reply)
{
	LastingMapping *lasting =
		MemoryContextAlloc(GetMemoryChunkContext(connection), sizeof(LastingMapping));
	int descriptor = exchange(connection, request, reply);

	if (descriptor >= 0)
		lasting->mapping = map_anew(connection, reply->buffer, descriptor);
	if (descriptor < 0 || lasting->mapping.data == NULL)
	{
		pfree(lasting);
		return NULL;
	}
	slist_push_head(&connection->lasting, &lasting->node);
	gj_prefault(&lasting->mapping, GJ_BUFFER_BYTES);
	return lasting->mapping.data;
}

void
gj_prefault(GjMapping *mapping, size_t bytes)
{
	Assert(bytes <= GJ_BUFFER_BYTES);
	if (mapping->descriptor < 0)
		return;

	/* Mapping the range again works on every kernel, which MADV_POPULATE_WRITE does not. */
	if (bytes > 0 &&
		mmap(mapping->data, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
			 mapping->descriptor, 0) == MAP_FAILED)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg(CANNOT_MAP ": %m"));
	close_descriptor(&mapping->descriptor);
}
