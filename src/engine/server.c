/*
 * server.c
 *		Accepts connections, gives each a thread, and decides when the engine exits.
 *
 * What is said on a connection is session.c's business.
 */
#include "engine/server.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cuda/gpu.h"
#include "engine/log.h"
#include "engine/parallel.h"
#include "engine/session.h"

#define TICK_MS 200

/* A series of joins finds its memory waiting, and a finished series does not keep it. */
#define KEEP_MEMORY_SECONDS 5

static atomic_int connections;
static _Atomic double last_used;

static void *
serve_connection(void *socket)
{
	gj_session_serve((int) (intptr_t) socket);
	close((int) (intptr_t) socket);
	last_used = gj_now();
	connections--;
	return NULL;
}

static void
accept_connection(int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (socket < 0)
	{
		gj_log("could not accept a connection: %s", strerror(errno));
		poll(NULL, 0, TICK_MS);
		return;
	}
	connections++;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the pointer only carries the number */
	if (!gj_thread_start(serve_connection, (void *) (intptr_t) socket))
	{
		gj_log("could not start a thread for a connection");
		close(socket);
		connections--;
	}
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

	last_used = gj_now();
	if (!gj_thread_start(release_idle_memory, NULL))
		gj_log("could not start the thread that releases idle memory");

	for (;;)
	{
		if (poll(watched, 2, TICK_MS) < 0)
			continue;
		if (watched[1].revents != 0)
			return;
		if (connections == 0 && gj_gpu_broken())
		{
			gj_log("exiting to recover from a fault on the GPU");
			return;
		}
		if (watched[0].revents != 0)
			accept_connection(listener);
		else if (connections == 0 && gj_now() - last_used >= options.idle_seconds)
			return;
	}
}
