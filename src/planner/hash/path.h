/*
 * path.h
 *		Offering GpuHashJoin for a join on equal keys.
 */
#ifndef GPUJOIN_HASH_PATH_H
#define GPUJOIN_HASH_PATH_H

#include "planner/hash/candidate.h"

/* The serial path, and then any partial ones. */
extern List *gj_hash_join_paths(const GjHashCandidate *candidate);

extern void gj_install_hash_join_hook(void);

#endif
