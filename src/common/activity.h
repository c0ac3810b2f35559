/*
 * activity.h
 *		The part of the protocol that tells what the engine is doing. protocol.h includes it.
 */
#ifndef GPUJOIN_COMMON_ACTIVITY_H
#define GPUJOIN_COMMON_ACTIVITY_H

#include <stdint.h>

#define GJ_MAX_ACTIVITIES 48

/* A job's session. The engine reports it, and treats jobs with one pid as one session's. */
typedef struct GjOwner
{
	int64_t started; /* a TimestampTz */
	int32_t pid;
	uint32_t role;
	int64_t is_shared; /* not 0 if the job lasts until the last of its connections closes */
} GjOwner;

typedef enum GjStage
{
	GJ_STAGE_READ,
	GJ_STAGE_PLAN, /* this and the next three are in the order of GjPhase */
	GJ_STAGE_UPLOAD,
	GJ_STAGE_BUILD,
	GJ_STAGE_MATCH,
	GJ_STAGE_RETURN,
	GJ_STAGE_FAILED,
	GJ_STAGE_COUNT
} GjStage;

/* What a job is waiting for. */
typedef enum GjHoldup
{
	GJ_HOLDUP_NONE,
	GJ_HOLDUP_MEMORY,
	GJ_HOLDUP_CONSUMER,
	GJ_HOLDUP_COUNT
} GjHoldup;

typedef struct GjActivity
{
	int64_t number; /* from 1, in the order in which jobs were created */
	GjOwner owner;
	int32_t kind;   /* a GjJobKind */
	int32_t device; /* a GjDevice, GJ_DEVICE_AUTO until it is chosen */
	int32_t method; /* a GjMethod, GJ_METHOD_AUTO until it is chosen */
	GjStage stage;
	GjHoldup holdup;
	double fraction_done; /* or NaN */
	int64_t rows[2];      /* by GjSide */
	int64_t pairs;
	int64_t host_bytes;   /* now */
	int64_t device_bytes; /* the peak */
} GjActivity;

typedef struct GjMemoryTotals
{
	int64_t held; /* by jobs */
	int64_t idle; /* in the pool */
	int64_t peak; /* of their sum, since the limit was set */
	int64_t limit;
} GjMemoryTotals;

/* How long the engine has gone without progress that it should have made. */
typedef struct GjStall
{
	double seconds;
	int32_t on_device; /* whether the cause is a call to the GPU that has not returned */
} GjStall;

/* Lists the youngest jobs numbered below GjRequest.index. If the list is full, ask for more. */
typedef struct GjActivityReport
{
	int32_t engine_pid;
	int32_t jobs; /* all the engine's jobs, listed or not */
	GjMemoryTotals memory;
	GjStall stall;
	int32_t count;
	GjActivity list[GJ_MAX_ACTIVITIES];
} GjActivityReport;

#endif
