/*
 * activity.h
 *		The part of the protocol that tells what the engine is doing. protocol.h includes it.
 */
#ifndef GPUJOIN_COMMON_ACTIVITY_H
#define GPUJOIN_COMMON_ACTIVITY_H

#include <stdint.h>

#define GJ_MAX_ACTIVITIES 48

/* Whose job it is. The engine only hands this back, and takes equal pids for one session. */
typedef struct GjOwner
{
	int64_t started; /* a TimestampTz */
	int32_t pid;
	uint32_t role;
} GjOwner;

typedef enum GjStage
{
	GJ_STAGE_READ,
	GJ_STAGE_PLAN, /* the next four are in the order of GjPhase */
	GJ_STAGE_UPLOAD,
	GJ_STAGE_BUILD,
	GJ_STAGE_MATCH,
	GJ_STAGE_RETURN,
	GJ_STAGE_FAILED,
	GJ_STAGE_COUNT
} GjStage;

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
	int32_t device; /* these two as in GjStats */
	int32_t method;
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
	int32_t on_device; /* it is a call to the GPU that has not returned */
} GjStall;

/* The youngest jobs whose number is below the request's index. A full list may have a sequel. */
typedef struct GjActivityReport
{
	int32_t engine_pid;
	int32_t jobs; /* in all */
	GjMemoryTotals memory;
	GjStall stall;
	int32_t count;
	GjActivity list[GJ_MAX_ACTIVITIES];
} GjActivityReport;

#endif
