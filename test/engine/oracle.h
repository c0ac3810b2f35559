/*
 * oracle.h
 *		The right answer to a join, by brute force, and the comparison of a result with it.
 */
#ifndef GPUJOIN_TEST_ORACLE_H
#define GPUJOIN_TEST_ORACLE_H

#include "client.h"

typedef struct Neighbor
{
	int64_t row;
	double distance;
} Neighbor;

/* Every pair of one group within eps, whatever its ids. */
typedef struct Oracle
{
	Table build;
	Table probe;
	double eps;
	int64_t *starts;     /* of each probe row's neighbors, and then their total */
	Neighbor *neighbors; /* ascending by row */
} Oracle;

/* Ticks off the rows of one job's result, or of all its parts. */
typedef struct Audit
{
	const Oracle *oracle;
	GjSpec spec;
	bool *seen;
	int64_t pairs; /* returned, or counted */
} Audit;

/* An eps that is some pair's distance, and that gives a row about so many neighbors. */
extern double eps_for(const Table *build, const Table *probe, double neighbors);

extern Oracle oracle_make(Table build, Table probe, double eps);
extern void oracle_free(Oracle *oracle);

extern Audit audit_begin(const Oracle *oracle, GjSpec spec);

/* Checks the batch that the client has just fetched. */
extern void audit_batch(Audit *audit, const Client *client);

/* Fetches and checks the rest of the result. */
extern void audit_rest(Audit *audit, Client *client);

/* Checks that nothing is missing. */
extern void audit_end(Audit *audit);

#endif
