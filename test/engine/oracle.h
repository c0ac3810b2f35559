/*
 * oracle.h
 *		The right answer to a join, by brute force.
 */
#ifndef GPUJOIN_TEST_ENGINE_ORACLE_H
#define GPUJOIN_TEST_ENGINE_ORACLE_H

#include "table.h"

typedef struct Neighbor
{
	int64_t row;
	double distance;
} Neighbor;

/* Every pair of one group that is within eps, or the probe row's radius, and has suitable keys. */
typedef struct Oracle
{
	Table build;
	Table probe;
	double eps;
	int64_t k;           /* if not 0, only so many of the nearest */
	bool others;         /* and not the row with the same id */
	int64_t *starts;     /* of each probe row's neighbors, and then their total */
	Neighbor *neighbors; /* ascending by row, or by rank if they are the nearest */
} Oracle;

extern double distance_between(const Table *probe, int64_t left, const Table *build, int64_t right);

/* Orders Neighbors by row. */
extern int compare_neighbors(const void *a, const void *b);

/* An eps that is some pair's distance, and that gives a row about so many neighbors. */
extern double eps_for(const Table *build, const Table *probe, double neighbors);

extern Oracle oracle_make(Table build, Table probe, double eps);
extern Oracle oracle_make_nearest(Table build, Table probe, double eps, int64_t k, bool others);
extern void oracle_free(Oracle *oracle);

#endif
