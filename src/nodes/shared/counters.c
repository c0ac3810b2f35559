/*
 * counters.c
 *		The counts that counters.h describes.
 */
#include "postgres.h"

#include "nodes/shared/counters.h"

uint64 gj_nodes_begun;
uint64 gj_distance_joins_planned;
