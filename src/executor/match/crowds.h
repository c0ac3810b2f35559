/*
 * crowds.h
 *		Leaving out the inner rows that only repeat a position which enough others have.
 *
 * No index can tell such rows apart, so every outer row near them would meet them all. A node may
 * leave them out if it wants at most k rows for an outer row, and chooses by nothing but the
 * distance, the group and GJ_KEYS_DIFFERENT.
 */
#ifndef GPUJOIN_CROWDS_H
#define GPUJOIN_CROWDS_H

#include "executor/match/store.h"

typedef struct GjCrowds GjCrowds;

/* It has a memory context of its own. Positions are 8-aligned, and their size is a multiple. */
extern GjCrowds *gj_crowds_create(int64 k, bool keyed, size_t position_bytes);
extern void gj_crowds_destroy(GjCrowds *crowds);

/* Whether a row is needed. It may say so of any row, and the caller must then keep that. */
extern bool gj_crowds_admit(GjCrowds *crowds, const void *position, GjStoredRow codes);

#endif
