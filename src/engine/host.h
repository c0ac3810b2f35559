/*
 * host.h
 *		The processors and memory that this process may use.
 */
#ifndef GPUJOIN_HOST_H
#define GPUJOIN_HOST_H

#include "common/protocol.h"

/* The CPU as a device, within the limits of the container if there is one. */
extern const GjDeviceInfo *gj_host(void);

/* The threads for a join that asks for so many, or for 0. */
extern int gj_host_threads(int requested);

/* A hint that spares a large array most of its page faults and TLB misses. */
extern void gj_host_prefer_huge_pages(void *memory, size_t bytes);

/* The same for a new shared mapping, where the kernel and its settings allow. It is then resident.
 */
extern void gj_host_share_huge_pages(char *memory, size_t bytes);

#endif
