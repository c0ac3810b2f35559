/*
 * duplicates.h
 *		Sparing a join for the nearest the copies of a position that no row can get.
 */
#ifndef GPUJOIN_DUPLICATES_H
#define GPUJOIN_DUPLICATES_H

#include "engine/join.h"
#include "engine/run.h"

/*
 * If positions repeat heavily within groups, narrows the build to the k + 1 smallest ids of each.
 * The build's ids must be distinct, and be the keys. Returns false if the run has stopped.
 */
extern bool gj_drop_surplus_duplicates(GjRun *run, GjJoin *join);

#endif
