/*
 * buffer.c
 *		Making and freeing a shared buffer.
 */
#include "engine/runtime/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/buffer_map.h"
#include "engine/runtime/host.h"

/* Linux has MADV_COLLAPSE from 6.1, and older kernels refuse it. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

static atomic_uint_fast64_t last_name;

static bool
allocate_pages(const GjBuffer *buffer, size_t offset, size_t bytes)
{
	while (fallocate(buffer->fd, 0, (off_t) offset, (off_t) bytes) != 0)
		if (errno != EINTR)
			return false;
	return true;
}

/*
 * Allocates all of a buffer's pages now. The kernel otherwise finds a page when it is first
 * touched. If it has none, as can happen under vm.overcommit_memory = 2, that is a SIGBUS, which in
 * a backend restarts the database.
 */
static bool
reserve_pages(const GjBuffer *buffer)
{
	if (gj_host_shares_huge_pages())
	{
		/* MADV_COLLAPSE skips a range with no page, and copies those it finds: give each one. */
		for (size_t offset = 0; offset < GJ_BUFFER_BYTES; offset += GJ_HUGE_PAGE_BYTES)
		{
			if (!allocate_pages(buffer, offset, 1))
				return false;
			buffer->memory[offset] = 0;
		}
		madvise(buffer->memory, GJ_BUFFER_BYTES, MADV_COLLAPSE);
	}
	return allocate_pages(buffer, 0, GJ_BUFFER_BYTES);
}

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
		(buffer->memory = gj_buffer_map(buffer->fd)) != NULL && reserve_pages(buffer))
		return buffer;

	failure = errno;
	if (buffer->memory != NULL)
		munmap(buffer->memory, GJ_BUFFER_BYTES);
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
