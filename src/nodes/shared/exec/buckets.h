/*
 * buckets.h
 *		A band's values as integer codes, and the buckets of codes by which the engine prunes.
 *
 * An outer row goes to the bucket of its code. An inner row goes to each bucket that may hold an
 * outer row within its reach, which is one or two, as a bucket is twice as wide as the band. A
 * record's bucket is made part of its group, so an outer row meets each of its matches once, and
 * meets no row that is more than three band widths away.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_BUCKETS_H
#define GPUJOIN_NODES_SHARED_EXEC_BUCKETS_H

#include "spellings/band_plan.h"

typedef struct GjBuckets
{
	GjBandPlan band; /* with leads that allow for the session's time zone */
	int64 width;     /* in codes */
	int64 farthest;  /* codes further from 0 share the bucket of this one, or of its negative */
	int64 infinity;  /* the code of an infinite date or timestamp, or else 0 */
	double scale;    /* from a real value to its code */
} GjBuckets;

/* A row's value. Codes are in the order of values, and equal to them unless those are real. */
typedef struct GjBandValue
{
	int64 code;
	double real;
} GjBandValue;

/* The codes from low to high, of which there are none if low is the greater. */
typedef struct GjReach
{
	int64 low;
	int64 high;
} GjReach;

#define GJ_NO_REACH ((GjReach){1, 0})

extern GjBuckets gj_buckets_of(const GjBandPlan *band);

/* The value of a float or a numeric, on GJ_AXIS_REAL. */
extern GjBandValue gj_real_band_value(const GjBuckets *buckets, double real);

/* The codes that a row of the other side may have, if it is to meet a row of side with value. */
extern GjReach gj_band_reach(const GjBuckets *buckets, GjSide side, GjBandValue value);

static inline int64
gj_bucket_of(const GjBuckets *buckets, int64 code)
{
	code = Max(Min(code, buckets->farthest), -buckets->farthest);
	return code / buckets->width - (code % buckets->width < 0);
}

/* The group of a record. It differs if just one of group and bucket does, as the factor is odd. */
static inline int64
gj_bucket_group(int64 group, int64 bucket)
{
	return (int64) ((uint64) group + (uint64) bucket * UINT64CONST(0x9e3779b97f4a7c15));
}

#endif
