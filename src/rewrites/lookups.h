/*
 * lookups.h
 *		Bringing correlated subqueries on a distance into the forms that a join node can serve.
 */
#ifndef GPUJOIN_REWRITES_LOOKUPS_H
#define GPUJOIN_REWRITES_LOOKUPS_H

#include "nodes/parsenodes.h"

/* A GjRewrite. It returns a copy also if the statement has such forms already. */
extern Query *gj_isolate_lookups(Query *statement, int options);

#endif
