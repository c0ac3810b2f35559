/*
 * matches.h
 *		JoinMatches, the node through which a correlated subquery reads the rows found for it.
 *
 * Its one child is PostgreSQL's own plan for those rows, and its scan tuple is that child's
 * columns.
 */
#ifndef GPUJOIN_NODES_LOOKUP_EXEC_MATCHES_H
#define GPUJOIN_NODES_LOOKUP_EXEC_MATCHES_H

#include "nodes/extensible.h"

/* The items of custom_private. */
enum
{
	GJ_MATCHES_PARAM,   /* the service_param of the nodes that serve it */
	GJ_MATCHES_IS_COUNT /* it returns one row, with the number of matches in each column */
};

extern const CustomScanMethods gj_join_matches_methods;

#endif
