/*
 * server.c
 *		Accepts connections, gives each a thread, and decides when the engine exits.
 *
 * What is said on a connection is session.c's business.
 */
#include "engine/server.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cuda/gpu.h"
#include "engine/log.h"
#include "engine/parallel.h"
#include "engine/session.h"

#define TICK_MS 200

/* A series of joins finds its memory waiting, and a finished series does not keep it. */
#define KEEP_MEMORY_SECONDS 5

typedef struct Connection
{
	struct Connection *next;
	int socket;
} Connection;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Connection *connections;
static _Atomic double last_used;

static void
close_connection(Connection *connection)
{
	Connection **link = &connections;

	last_used = gj_now();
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

	gj_session_serve(connection->socket);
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
		gj_log("could not accept a connection: %s", strerror(errno));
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
		gj_log("could not start a thread for a connection");
		close_connection(connection);
	}
}

/* Whether there is a connection, with or without those whose clients have already hung up. */
static bool
has_connections(bool even_closed)
{
	bool found = false;

	pthread_mutex_lock(&lock);
	for (const Connection *each = connections; each != NULL && !found; each = each->next)
	{
		struct pollfd client = {.fd = each->socket, .events = POLLRDHUP};

		found = even_closed || poll(&client, 1, 0) <= 0;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

/* 0 if there is no such program, as in the middle of an installation. */
static ino_t
program_file(const char *path)
{
	struct stat file;

	return access(path, X_OK) == 0 && stat(path, &file) == 0 ? file.st_ino : 0;
}

/* Why a new engine would do better, or NULL. A busy server never lets this one go idle. */
static const char *
reason_to_retire(const char *program, ino_t first_file)
{
	ino_t file = program_file(program);

	if (gj_gpu_broken())
		return "to recover from a fault on the GPU";
	return file != 0 && file != first_file ? "because its program has been replaced" : NULL;
}

/* On a thread of its own, because freeing gigabytes would keep new connections waiting. */
static void *
release_idle_memory(void *unused)
{
	while (poll(NULL, 0, 1000) >= 0 || errno == EINTR)
	{
		gj_buffer_trim(KEEP_MEMORY_SECONDS);
		if (gj_now() - last_used > KEEP_MEMORY_SECONDS)
			gj_gpu_trim();
	}
	return unused;
}

void
gj_server_run(int listener, GjServerOptions options)
{
	struct pollfd watched[] = {{.fd = listener, .events = POLLIN},
							   {.fd = options.parent_fd, .events = POLLIN}};
	ino_t first_file = program_file(options.program);
	const char *reason;

	last_used = gj_now();
	if (!gj_thread_start(release_idle_memory, NULL))
		gj_log("could not start the thread that releases idle memory");

	for (;;)
	{
		if (poll(watched, 2, TICK_MS) < 0)
			continue;
		if (watched[1].revents != 0)
			return;

		/* A client that has just knocked tries again, and starts the next engine. */
		if ((reason = reason_to_retire(options.program, first_file)) != NULL &&
			!has_connections(false))
		{
			gj_log("exiting %s", reason);
			return;
		}
		if (watched[0].revents != 0)
			accept_connection(listener);
		else if (!has_connections(true) && gj_now() - last_used >= options.idle_seconds)
			return;
	}
}
