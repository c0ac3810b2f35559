/*
 * host.h
 *		The processors and memory that this process may use.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_HOST_H
#define GPUJOIN_ENGINE_RUNTIME_HOST_H

#include "common/protocol.h"

/* The CPU as a device, within the limits of the container if there is one. */
extern const GjDeviceInfo *gj_host(void);

/* The threads that a join gets: those requested, or all for 0, and at most GJ_MAX_THREADS. */
extern int gj_host_threads(int requested);

/* Asks for huge pages, which spare a large array most of its page faults and TLB misses. */
extern void gj_host_prefer_huge_pages(void *memory, size_t bytes);

/* Whether the kernel's settings let shared memory be moved to huge pages, by MADV_COLLAPSE. */
extern bool gj_host_shares_huge_pages(void);

#endif
