/*
 * resolve.h
 *		Checking that a join's columns fit their parts, and each other.
 */
#ifndef GPUJOIN_TABLES_RESOLVE_H
#define GPUJOIN_TABLES_RESOLVE_H

#include "tables/source.h"

/* Settles the metric and the element type. */
extern void gj_resolve_positions(const GjJoinRequest *request, const GjSource *sources,
								 GjSpec *spec);

/* Settles how ids and groups are compared, and the flags that follow from that. */
extern void gj_resolve_keys(const GjJoinRequest *request, GjSource *sources, GjSpec *spec);

#endif
