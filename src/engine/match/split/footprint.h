/*
 * footprint.h
 *		The device memory that a join needs.
 */
#ifndef GPUJOIN_ENGINE_MATCH_SPLIT_FOOTPRINT_H
#define GPUJOIN_ENGINE_MATCH_SPLIT_FOOTPRINT_H

#include "engine/plan/plan.h"

/* Bytes, erring on the high side, for so many build rows and other rows that probe them. */
extern double gj_footprint(const GjJoin *join, GjChoice choice, double builds, double probes);

#endif
