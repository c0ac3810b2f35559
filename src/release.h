/*
 * release.h
 *		Having each join give back its socket and its memory as soon as the query is done with it.
 *
 * PostgreSQL ends all nodes together, when the statement does. A statement with hundreds of joins
 * would then run out of descriptors, and hold the memory of all.
 */
#ifndef GPUJOIN_RELEASE_H
#define GPUJOIN_RELEASE_H

#include "executor/execdesc.h"

/* Arranges for a query's joins to be released early. Call it just after ExecutorStart. */
extern void gj_plan_releases(QueryDesc *query);

#endif
