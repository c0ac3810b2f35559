/*
 * machine.h
 *		The memory and processors that this process may use.
 *
 * systemd, Docker and Kubernetes limit a server through its control group, and kill one of its
 * processes when it takes more memory. Each figure here is the least of the machine's own and the
 * limits of that group and of every group above it.
 */
#ifndef GPUJOIN_COMMON_MACHINE_H
#define GPUJOIN_COMMON_MACHINE_H

#include <stdint.h>

extern int64_t gj_machine_memory(void);
extern int gj_machine_threads(void);

#endif
