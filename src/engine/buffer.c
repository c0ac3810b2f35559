/*
 * buffer.c
 *		The pool of shared buffers.
 *
 * The pool is a stack, so busy periods reuse the same pages and the rest sink and expire.
 */
#include "engine/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cuda/gpu.h"
#include "engine/run.h"

/* Kept however long they lie idle: enough for a join of a few million narrow rows. */
#define RESERVE_BUFFERS 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GjBuffer *pool;
static atomic_uint_fast64_t last_name;

static GjBuffer *
create_buffer(void)
{
	GjBuffer *buffer = calloc(1, sizeof(GjBuffer));
	int failure;

	if (buffer == NULL)
		return NULL;
	buffer->name = atomic_fetch_add(&last_name, 1) + 1;
	buffer->fd = memfd_create("gpujoin", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	/* Sealed, because touching a buffer that someone had shrunk would be a SIGBUS. */
	if (buffer->fd >= 0 && ftruncate(buffer->fd, GJ_BUFFER_BYTES) == 0 &&
		fcntl(buffer->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
	{
		buffer->memory =
			mmap(NULL, GJ_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, buffer->fd, 0);
		if (buffer->memory != MAP_FAILED)
			return buffer;
	}

	failure = errno;
	if (buffer->fd >= 0)
		close(buffer->fd);
	free(buffer);
	errno = failure;
	return NULL;
}

GjBuffer *
gj_buffer_take(void)
{
	GjBuffer *buffer;

	pthread_mutex_lock(&lock);
	buffer = pool;
	if (buffer != NULL)
		pool = buffer->next;
	pthread_mutex_unlock(&lock);
	return buffer != NULL ? buffer : create_buffer();
}

void
gj_buffer_give_back(GjBuffer *buffer)
{
	buffer->idle_since = gj_now();
	pthread_mutex_lock(&lock);
	buffer->next = pool;
	pool = buffer;
	pthread_mutex_unlock(&lock);
}

void
gj_buffer_trim(double idle_seconds)
{
	double cutoff = gj_now() - idle_seconds;
	GjBuffer **link = &pool;
	GjBuffer *expired;

	pthread_mutex_lock(&lock);
	for (int kept = 0; *link != NULL && (kept < RESERVE_BUFFERS || (*link)->idle_since > cutoff);
		 kept++)
		link = &(*link)->next;
	expired = *link;
	*link = NULL;
	pthread_mutex_unlock(&lock);

	while (expired != NULL)
	{
		GjBuffer *buffer = expired;

		expired = buffer->next;
		gj_gpu_unpin(buffer);
		munmap(buffer->memory, GJ_BUFFER_BYTES);
		close(buffer->fd);
		free(buffer);
	}
}
