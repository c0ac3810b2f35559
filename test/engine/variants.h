/*
 * variants.h
 *		Joining one set of rows by every method, with the other options drawn at random.
 */
#ifndef GPUJOIN_TEST_ENGINE_VARIANTS_H
#define GPUJOIN_TEST_ENGINE_VARIANTS_H

#include "trial.h"

#define PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])

static inline bool
one_in(Random *random, int64_t odds)
{
	return random_below(random, odds) == 0;
}

extern bool is_indexable(GjMetric metric);
extern Variant random_variant(Trial *trial, GjMethod method, GjJobKind kind);

/* By each method and by the engine's own choice. The GPU's grid runs alone and in the hybrid. */
extern void try_nearest(Trial *trial);

/* Pairs and counts by each method, one of them by the engine's own choice, and the nearest. */
extern void try_methods(const char *suite, Data data);

#endif
