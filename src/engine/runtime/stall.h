/*
 * stall.h
 *		Noticing that a call to the GPU does not return, or that a job's threads are all stuck.
 *
 * The engine only reports a stall. Its parent asks about twice a second, and replaces it.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_STALL_H
#define GPUJOIN_ENGINE_RUNTIME_STALL_H

#include <stdbool.h>
#include <time.h>

#include "common/activity.h"

/* A call to CUDA that has begun. It lies on its thread's stack. */
typedef struct GjDeviceCall
{
	struct GjDeviceCall *next;
	double began;
	bool may_compile;
	clockid_t clock;    /* of its thread's CPU time, if it may compile */
	double cpu_seconds; /* the clock's reading when it was last seen to advance */
} GjDeviceCall;

/*
 * These enclose each call that can wait for the GPU. may_compile marks one that can load a kernel,
 * which on a card that the build has no machine code for can keep the driver busy for minutes.
 */
extern void gj_device_call_begin(GjDeviceCall *call, bool may_compile);
extern void gj_device_call_end(GjDeviceCall *call);

/* How long the engine has been stalled, given the longest gj_run_quiet_seconds() of any job. */
extern GjStall gj_find_stall(double quiet_seconds);

#endif
