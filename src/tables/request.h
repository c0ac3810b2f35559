/*
 * request.h
 *		A join as its caller asked for it, before any catalog is consulted.
 */
#ifndef GPUJOIN_TABLES_REQUEST_H
#define GPUJOIN_TABLES_REQUEST_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

#include "common/protocol.h"

/* One table of a request. The lists hold column names. */
typedef struct GjTableRequest
{
	Oid relation;
	List *coordinates;
	List *ids; /* NIL for the default */
	List *groups;
	List *order;           /* of order_by */
	Bitmapset *descending; /* the indexes in order of the names that have DESC */
} GjTableRequest;

typedef struct GjJoinRequest
{
	GjSpec spec; /* what the arguments decide; the settings and the tables decide the rest */
	bool metric_given;
	bool skip_invalid;
	Oid id_type; /* bigint, uuid or text; InvalidOid if no id is returned */
	Oid schema;  /* of the extension */
	GjTableRequest tables[GJ_SIDE_COUNT];
} GjJoinRequest;

/* A self-join has only a build side. */
static inline int
gj_side_count(const GjSpec *spec)
{
	return spec->flags & GJ_SELF_JOIN ? 1 : 2;
}

#endif
