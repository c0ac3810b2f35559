/*
 * wait_event.c
 *		The names of the wait events, registered when first needed.
 */
#include "postgres.h"

#include "utils/wait_event.h"

#include "client/wait_event.h"
#include "support/compat.h"

uint32
gj_wait_event(GjWait wait)
{
	static const char *const names[GJ_WAIT_COUNT] = {
		[GJ_WAIT_START] = "GpuJoinStart",           [GJ_WAIT_BUFFER] = "GpuJoinBuffer",
		[GJ_WAIT_RESULTS] = "GpuJoinResults",       [GJ_WAIT_REPLY] = "GpuJoinReply",
		[GJ_WAIT_SUPERVISOR] = "GpuJoinSupervisor",
	};
	static uint32 events[GJ_WAIT_COUNT];

	if (events[wait] == 0)
		events[wait] = WaitEventExtensionNew(names[wait]);
	return events[wait];
}
