/*
 * buffer_map.h
 *		Mapping a shared buffer.
 */
#ifndef GPUJOIN_COMMON_BUFFER_MAP_H
#define GPUJOIN_COMMON_BUFFER_MAP_H

#include <stddef.h>

#define GJ_HUGE_PAGE_BYTES ((size_t) 2 << 20)

/*
 * Maps a descriptor's GJ_BUFFER_BYTES on a huge page's boundary, so that any huge pages of the
 * buffer are mapped whole. Returns NULL with errno set on failure.
 */
extern char *gj_buffer_map(int descriptor);

#endif
