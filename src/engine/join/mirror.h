/*
 * mirror.h
 *		Returning the pairs between two parts of a symmetric join as the whole join would.
 */
#ifndef GPUJOIN_ENGINE_JOIN_MIRROR_H
#define GPUJOIN_ENGINE_JOIN_MIRROR_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

typedef struct GjMirror
{
	GjRun *run;          /* that gets the pairs */
	GjRelation relation; /* of the whole join */
} GjMirror;

/* Publishes each GjMatch smaller id first, or both ways round. The context is a GjMirror. */
extern void gj_mirror_pairs(void *context, const void *rows, int64_t count);

#endif
