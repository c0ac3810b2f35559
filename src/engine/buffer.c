/*
 * buffer.c
 *		Making and freeing a shared buffer.
 */
#include "engine/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/buffer_map.h"
#include "cuda/gpu.h"
#include "engine/host.h"

static atomic_uint_fast64_t last_name;

GjBuffer *
gj_buffer_create(void)
{
	GjBuffer *buffer = calloc(1, sizeof(GjBuffer));
	int failure;

	if (buffer == NULL)
		return NULL;
	buffer->name = atomic_fetch_add(&last_name, 1) + 1;
	buffer->fd = memfd_create("gpujoin", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	/* Sealed, because touching a buffer that someone had shrunk would be a SIGBUS. */
	if (buffer->fd >= 0 && ftruncate(buffer->fd, GJ_BUFFER_BYTES) == 0 &&
		fcntl(buffer->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
		(buffer->memory = gj_buffer_map(buffer->fd)) != NULL)
	{
		gj_host_share_huge_pages(buffer->memory, GJ_BUFFER_BYTES);
		return buffer;
	}

	failure = errno;
	if (buffer->fd >= 0)
		close(buffer->fd);
	free(buffer);
	errno = failure;
	return NULL;
}

void
gj_buffer_destroy(GjBuffer *buffer)
{
	gj_gpu_unpin(buffer);

	/* A backend may still have it mapped, which would keep the pages. */
	madvise(buffer->memory, GJ_BUFFER_BYTES, MADV_REMOVE);
	munmap(buffer->memory, GJ_BUFFER_BYTES);
	close(buffer->fd);
	free(buffer);
}
