/*
 * resolve.h
 *		Checking that a join's columns can serve as positions, ids and groups, in both tables.
 */
#ifndef GPUJOIN_TABLES_RESOLVE_H
#define GPUJOIN_TABLES_RESOLVE_H

#include "tables/source.h"

/* Sets spec's metric and element type from the request and the coordinate columns. */
extern void gj_resolve_positions(const GjJoinRequest *request, const GjSource *sources,
								 GjSpec *spec);

/* Sets the sources' key modes, types and collations, and the flags of spec that follow. */
extern void gj_resolve_keys(const GjJoinRequest *request, GjSource *sources, GjSpec *spec);

#endif
