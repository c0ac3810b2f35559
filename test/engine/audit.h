/*
 * audit.h
 *		The comparison of a result with the oracle.
 */
#ifndef GPUJOIN_TEST_ENGINE_AUDIT_H
#define GPUJOIN_TEST_ENGINE_AUDIT_H

#include "client.h"
#include "oracle.h"

/* Ticks off the rows of one job's result, or of all its parts. */
typedef struct Audit
{
	const Oracle *oracle;
	GjSpec spec;
	int64_t begin; /* the probe rows that were sent */
	int64_t end;
	bool *seen;
	int64_t pairs;   /* returned, or counted */
	int64_t counted; /* those of them that were only counted */
} Audit;

extern Audit audit_begin(const Oracle *oracle, GjSpec spec);

/* Checks the batch that the client has just fetched. */
extern void audit_batch(Audit *audit, const Client *client);

/* Fetches and checks the rest of the result. */
extern void audit_rest(Audit *audit, Client *client);

/* Checks that nothing is missing. */
extern void audit_end(Audit *audit);

#endif
