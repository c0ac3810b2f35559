/*
 * band_plan.h
 *		A band: how far a value of the inner row may lie from a value of the outer row.
 */
#ifndef GPUJOIN_SPELLINGS_BAND_PLAN_H
#define GPUJOIN_SPELLINGS_BAND_PLAN_H

#include "common/protocol.h"

/* The kind of value that a band compares, and the unit of its whole leads. */
typedef enum GjBandAxis
{
	GJ_AXIS_NONE, /* there is no band */
	GJ_AXIS_INTEGER,
	GJ_AXIS_DATE, /* days */
	GJ_AXIS_TIME, /* microseconds, as are the next two */
	GJ_AXIS_TIMESTAMP,
	GJ_AXIS_TIMESTAMPTZ,
	GJ_AXIS_REAL /* floats and numeric */
} GjBandAxis;

/* No constant of a band is larger than this, so sums of a few cannot overflow. */
#define GJ_MOST_BAND_OFFSET ((int64) 1 << 58)

/*
 * A side's lead is the most by which its value exceeds the other side's, in any pair that passes
 * the band's conditions. One lead may be negative, but their sum is not.
 */
typedef struct GjBandPlan
{
	GjBandAxis axis;

	/* Every pair within the leads passes, so the node does not evaluate the conditions. */
	bool is_exact;
	int32 conditions; /* how many the engine applies in place of the node: none unless is_exact */
	bool infinities_meet; /* two equal infinite dates or timestamps pass */
	int64 leads[GJ_SIDE_COUNT];

	/* How often a limit adds days or months in the session's time zone, whose offset may change. */
	int32 zone_steps[GJ_SIDE_COUNT];

	/* Of GJ_AXIS_REAL. Rounding may add rounding * (|value| + magnitude) to a lead. */
	double real_leads[GJ_SIDE_COUNT];
	double magnitude;
	double rounding;
} GjBandPlan;

#endif
