/*
 * buckets.c
 *		The arithmetic of a band, which never fails, and never leaves out a pair that passes.
 */
#include "postgres.h"

#include <limits.h>
#include <math.h>

#include "common/int.h"
#include "datatype/timestamp.h"
#include "pgtime.h"

#include "nodes/shared/exec/buckets.h"

/* A real band is this many codes wide, and its codes stop at the other number. */
#define REAL_CODES 1024
#define MOST_REAL_CODE 0x1p61

/* By the start of the year 2200, every time zone has had each offset that it ever has. */
#define LAST_ZONE_TIME INT64CONST(7258118400)
#define FIRST_ZONE_TIME (-2 * LAST_ZONE_TIME)

/* More than any two offsets can differ by, even in a zone that is written out as a POSIX rule. */
#define ANY_ZONE_SPREAD (15 * USECS_PER_DAY)

/* The most by which two offsets of the session's time zone differ, in microseconds. */
static int64
zone_spread(void)
{
	long least = LONG_MAX;
	long most = LONG_MIN;

	for (pg_time_t time = FIRST_ZONE_TIME; time < LAST_ZONE_TIME;)
	{
		long before;
		long after;
		int is_dst;
		pg_time_t boundary;
		int found = pg_next_dst_boundary(&time, &before, &is_dst, &boundary, &after, &is_dst,
										 session_timezone);

		if (found < 0 || (found > 0 && boundary <= time))
			return ANY_ZONE_SPREAD;
		least = Min(least, before);
		most = Max(most, before);
		time = found > 0 ? boundary : LAST_ZONE_TIME;
	}
	return (most - least) * USECS_PER_SEC;
}

GjBuckets
gj_buckets_of(const GjBandPlan *band)
{
	GjBuckets buckets = {*band, .farthest = PG_INT64_MAX - 1};
	int64 spread = band->zone_steps[0] + band->zone_steps[1] > 0 ? zone_spread() : 0;
	int64 *leads = buckets.band.leads;

	if (band->axis == GJ_AXIS_REAL)
	{
		/* Where rounding outgrows the band, a reach would span ever more buckets, so they end. */
		buckets.scale = REAL_CODES / (band->real_leads[0] + band->real_leads[1] +
									  4 * band->rounding * band->magnitude);
		buckets.farthest = (int64) (REAL_CODES / band->rounding);
		buckets.width = 2 * REAL_CODES;
		return buckets;
	}
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		leads[side] += band->zone_steps[side] * spread;
	Assert(leads[0] + leads[1] >= 0);
	buckets.width = 2 * (leads[0] + leads[1]) + 1;
	if (band->axis == GJ_AXIS_DATE)
		buckets.infinity = PG_INT32_MAX;
	else if (band->axis == GJ_AXIS_TIMESTAMP || band->axis == GJ_AXIS_TIMESTAMPTZ)
		buckets.infinity = PG_INT64_MAX;
	return buckets;
}

/* NaN has the code of the largest values. */
GjBandValue
gj_real_band_value(const GjBuckets *buckets, double real)
{
	double code = real * buckets->scale;

	return (GjBandValue){
		(int64) floor(code < MOST_REAL_CODE ? Max(code, -MOST_REAL_CODE) : MOST_REAL_CODE), real};
}

static GjReach
real_reach(const GjBuckets *buckets, GjSide side, GjBandValue value)
{
	const GjBandPlan *band = &buckets->band;
	double slack = band->rounding * (fabs(value.real) + band->magnitude);

	if (!isfinite(slack))
		return (GjReach){value.code, value.code};
	return (GjReach){
		gj_real_band_value(buckets, value.real - band->real_leads[side] - slack).code,
		gj_real_band_value(buckets, value.real + band->real_leads[!side] + slack).code};
}

GjReach
gj_band_reach(const GjBuckets *buckets, GjSide side, GjBandValue value)
{
	const int64 *leads = buckets->band.leads;
	int64 infinity = buckets->infinity;
	GjReach reach;

	if (buckets->band.axis == GJ_AXIS_REAL)
		return real_reach(buckets, side, value);
	if (infinity != 0 && (value.code == infinity || value.code == -infinity - 1))
		return buckets->band.infinities_meet ? (GjReach){value.code, value.code} : GJ_NO_REACH;

	/* An end that overflows either leaves that end open, or leaves no code at all. */
	if (pg_sub_s64_overflow(value.code, leads[side], &reach.low))
	{
		if (leads[side] < 0)
			return GJ_NO_REACH;
		reach.low = PG_INT64_MIN;
	}
	if (pg_add_s64_overflow(value.code, leads[!side], &reach.high))
	{
		if (leads[!side] < 0)
			return GJ_NO_REACH;
		reach.high = PG_INT64_MAX;
	}
	return infinity != 0 ? (GjReach){Max(reach.low, -infinity), Min(reach.high, infinity - 1)}
						 : reach;
}
