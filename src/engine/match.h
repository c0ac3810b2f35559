/*
 * match.h
 *		Plans a join and runs it on the device that suits it.
 */
#ifndef GPUJOIN_MATCH_H
#define GPUJOIN_MATCH_H

#include "engine/join.h"
#include "engine/run.h"

/* spec may force the device and the method. A side of the join may be empty. */
extern void gj_match(GjRun *run, const GjSpec *spec, const GjJoin *join);

#endif
