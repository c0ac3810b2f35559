/*
 * wait_event.h
 *		What pg_stat_activity shows of a process that waits for the engine.
 */
#ifndef GPUJOIN_CLIENT_WAIT_EVENT_H
#define GPUJOIN_CLIENT_WAIT_EVENT_H

typedef enum GjWait
{
	GJ_WAIT_START,
	GJ_WAIT_BUFFER,
	GJ_WAIT_RESULTS,
	GJ_WAIT_REPLY,
	GJ_WAIT_SUPERVISOR,
	GJ_WAIT_COUNT
} GjWait;

/* The wait_event_info for WaitLatch(). Before PostgreSQL 17, every wait shows as "Extension". */
extern uint32 gj_wait_event(GjWait wait);

#endif
