/*
 * deferred.h
 *		Multiplies the totals of deferred probe rows (entry.h) with the runs that they matched.
 */
#ifndef GPUJOIN_ENGINE_HASH_DEFERRED_H
#define GPUJOIN_ENGINE_HASH_DEFERRED_H

#include "engine/hash/groups.h"

/* Takes at most GJ_HASH_BATCH entries, of which none is deferred. */
typedef void (*GjEntrySink)(void *context, const uint64_t *entries, int count);

/* Empties a table of deferred entries into sink, unless the run stops first. */
extern void gj_deferred_settle(GjRun *run, GjGroups *deferred, GjEntrySink sink, void *context);

#endif
