/*
 * unexplained.h
 *		Finding the distances that no node and no rewrite will have anything to say about.
 */
#ifndef GPUJOIN_REWRITES_UNEXPLAINED_H
#define GPUJOIN_REWRITES_UNEXPLAINED_H

#include "nodes/parsenodes.h"

/* Whether a statement that is not yet planned has a known distance between two relations. Slow. */
extern bool gj_measures_between_relations(Query *statement);

#endif
