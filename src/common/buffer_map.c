/*
 * buffer_map.c
 *		Mapping a shared buffer.
 */
#include "common/buffer_map.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

#include "common/protocol.h"

char *
gj_buffer_map(int descriptor)
{
	size_t room_bytes = GJ_BUFFER_BYTES + GJ_HUGE_PAGE_BYTES;
	char *room = mmap(NULL, room_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t skip = -(uintptr_t) room % GJ_HUGE_PAGE_BYTES;

	if (room == MAP_FAILED)
		return NULL;
	if (mmap(room + skip, GJ_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			 descriptor, 0) == MAP_FAILED)
	{
		int failure = errno;

		munmap(room, room_bytes);
		errno = failure;
		return NULL;
	}
	if (skip > 0)
		munmap(room, skip);
	munmap(room + skip + GJ_BUFFER_BYTES, GJ_HUGE_PAGE_BYTES - skip);
	return room + skip;
}
