/*
 * hostile.h
 *		Jobs, rows and changes to requests for the fuzzer, all drawn from one seed.
 */
#ifndef GPUJOIN_TEST_ENGINE_HOSTILE_H
#define GPUJOIN_TEST_ENGINE_HOSTILE_H

#include "check.h"

static inline bool
one_in(Random *random, int64_t cases)
{
	return random_below(random, cases) == 0;
}

/* A job of any kind, which is valid but for some combinations of flags and of columns. */
extern GjSpec hostile_spec(Random *random);

extern int32_t hostile_dims(Random *random, const GjSpec *spec);

/* Fills a buffer with records, in which from none to all of the fields are unfit. */
extern void hostile_rows(Random *random, const GjSpec *spec, GjRowsHeader rows, char *buffer);

/* Overwrites one of the fields that the request's operation reads. */
extern void hostile_change(Random *random, GjRequest *request);

#endif
