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

/* Arranges that for a query whose executor has just been started. */
extern void gj_plan_releases(QueryDesc *query);

#endif
