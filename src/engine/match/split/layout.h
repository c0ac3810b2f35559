/*
 * layout.h
 *		How a join is cut up, if it is too large for one device or is shared by several.
 *
 * The build side is cut into partitions and the probe side into batches, each of consecutive rows.
 * A block is one batch against one partition.
 */
#ifndef GPUJOIN_ENGINE_MATCH_SPLIT_LAYOUT_H
#define GPUJOIN_ENGINE_MATCH_SPLIT_LAYOUT_H

#include "engine/plan/plan.h"

typedef struct GjLayout
{
	GjChoice choice; /* for every block; its seconds are those of the whole layout */
	int devices;
	int gpus[GJ_MAX_DEVICES]; /* the number of each device's GPU */
	int64_t budget;           /* the bytes that each device may use, or 0 for all that it has */
	int64_t partitions;
	int64_t batch_rows; /* or 0 if each device holds the whole build, and a probe is not cut */
} GjLayout;

/* Lays out a join. If the choice is of the GPU, that must be ready, with device_bytes of memory. */
extern GjLayout gj_layout(const GjSpec *spec, const GjEstimates *estimates, GjChoice choice,
						  int64_t device_bytes);

/* After a layout has proved too large, makes one for half the memory. False if there is none. */
extern bool gj_layout_halve(GjLayout *layout, const GjSpec *spec, const GjEstimates *estimates,
							GjChoice choice);

/* The GPU memory that a join needs, erring high. probes is 0 if the build rows probe themselves. */
extern double gj_footprint(const GjJoin *join, GjChoice choice, double builds, double probes);

/* Whether a block of two different partitions of a self-join can stand for its mirror image too. */
static inline bool
gj_join_halves(const GjJoin *join)
{
	return join->symmetric && join->kind != GJ_JOB_COUNTS && !join->counted;
}

#endif
