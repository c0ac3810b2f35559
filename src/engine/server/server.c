/*
 * server.c
 *		Accepts connections, gives each a thread, and decides when the engine exits.
 *
 * session.c answers the requests on a connection.
 */
#include "engine/server/server.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/cache/cache.h"
#include "engine/gpu/gpu.h"
#include "engine/gpu/gpu_search.h"
#include "engine/runtime/host.h"
#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/log.h"
#include "engine/runtime/parallel.h"
#include "engine/server/session.h"

#define TICK_MS 200

/* Idle memory is freed after this long, so the joins of a series can reuse it. */
#define KEEP_MEMORY_SECONDS 5

typedef struct Connection
{
	struct Connection *next;
	int socket;
	atomic_bool is_line; /* see gj_session_serve() */
} Connection;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Connection *connections;
static _Atomic double last_used;

static void
close_connection(Connection *connection)
{
	Connection **link = &connections;

	pthread_mutex_lock(&lock);
	while (*link != connection)
		link = &(*link)->next;
	*link = connection->next;
	pthread_mutex_unlock(&lock);
	close(connection->socket);
	free(connection);
}

static void *
serve_connection(void *argument)
{
	Connection *connection = argument;

	if (gj_session_serve(connection->socket, &connection->is_line))
		last_used = gj_now();
	close_connection(connection);
	return NULL;
}

static void
accept_connection(int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	Connection *connection = socket >= 0 ? malloc(sizeof(Connection)) : NULL;

	if (connection == NULL)
	{
		gj_warn("could not accept a connection: %s", strerror(errno));
		if (socket >= 0)
			close(socket);
		poll(NULL, 0, TICK_MS);
		return;
	}
	pthread_mutex_lock(&lock);
	*connection = (Connection){connections, socket};
	connections = connection;
	pthread_mutex_unlock(&lock);

	if (!gj_thread_start(serve_connection, connection))
	{
		gj_warn("could not start a thread for a connection");
		close_connection(connection);
	}
}

/* Whether any connection is open. A line, or one that has hung up, counts only if even_idle. */
static bool
has_connections(bool even_idle)
{
	bool found = false;

	pthread_mutex_lock(&lock);
	for (const Connection *each = connections; each != NULL && !found; each = each->next)
	{
		struct pollfd client = {.fd = each->socket, .events = POLLRDHUP};

		found = even_idle || (!each->is_line && poll(&client, 1, 0) <= 0);
	}
	pthread_mutex_unlock(&lock);
	return found;
}

/* The inode of the program at path, or 0 if it is missing, as in the middle of an installation. */
static ino_t
program_file(const char *path)
{
	struct stat file;

	return access(path, X_OK) == 0 && stat(path, &file) == 0 ? file.st_ino : 0;
}

/* Why this engine should make way for a new one without waiting to go idle, or NULL. */
static const char *
reason_to_retire(const char *program, ino_t first_file)
{
	ino_t file = program_file(program);

	if (gj_gpu_broken())
		return "to recover from a fault on the GPU";
	return file != 0 && file != first_file ? "because its program has been replaced" : NULL;
}

/* Frees idle memory on a thread of its own, as freeing gigabytes would delay new connections. */
static void *
release_idle_memory(void *unused)
{
	double trimmed_after = 0;

	while (poll(NULL, 0, 1000) >= 0 || errno == EINTR)
	{
		gj_drop_orphaned_caches();
		gj_ledger_trim(KEEP_MEMORY_SECONDS);
		if (gj_now() - last_used <= KEEP_MEMORY_SECONDS)
			continue;
		gj_gpu_trim();
		if (trimmed_after != last_used)
			malloc_trim(0);
		trimmed_after = last_used;
	}
	return unused;
}

/* Reads a new memory limit from the parent's pipe. Returns false once that is closed. */
static bool
obey_parent(int parent_fd)
{
	int64_t limit;

	if (read(parent_fd, &limit, sizeof(limit)) != sizeof(limit))
		return false;
	gj_ledger_set_limit(limit);
	gj_log("all joins together may now use %lld kB", (long long) gj_ledger_limit() / 1024);
	return true;
}

void
gj_server_run(int listener, GjServerOptions options)
{
	struct pollfd watched[] = {{.fd = listener, .events = POLLIN},
							   {.fd = options.parent_fd, .events = POLLIN}};
	ino_t first_file = program_file(options.program);
	const char *reason;

	gj_ledger_set_limit(options.memory_limit);
	gj_log("started as PID %d, with %d CPU threads and %lld kB for all joins together",
		   (int) getpid(), gj_host()->units, (long long) gj_ledger_limit() / 1024);
	gj_begin_gpu_search();
	last_used = gj_now();
	if (!gj_thread_start(release_idle_memory, NULL))
		gj_warn("could not start the thread that releases idle memory");

	for (;;)
	{
		if (poll(watched, 2, TICK_MS) < 0)
			continue;
		if (watched[1].revents != 0 && !obey_parent(options.parent_fd))
		{
			gj_log("exiting because its supervisor is stopping");
			return;
		}

		/* A client that is not yet accepted will try again, and start the next engine. */
		if ((reason = reason_to_retire(options.program, first_file)) != NULL &&
			!has_connections(false))
		{
			gj_log("exiting %s", reason);
			return;
		}
		if (!has_connections(true) && !gj_has_caches() &&
			gj_now() - last_used >= options.idle_seconds)
		{
			gj_log("exiting after %g s without a join", options.idle_seconds);
			return;
		}
		if (watched[0].revents != 0)
			accept_connection(listener);
	}
}
