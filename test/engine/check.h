/*
 * check.h
 *		The options, the tally of tests, and small tools that every test file uses.
 *
 * A test never ends the program. Its first failure is printed on one line, and the next test runs.
 */
#ifndef GPUJOIN_TEST_ENGINE_CHECK_H
#define GPUJOIN_TEST_ENGINE_CHECK_H

#include "common/protocol.h"

#define COUNT_OF(array) ((int) (sizeof(array) / sizeof((array)[0])))

typedef struct Options
{
	const char *engine;
	const char *wrapper; /* or NULL */
	const char *only;
	GjDevice device;
	int processes;
	int64_t fuzz_first; /* an episode's number is its seed */
	int64_t fuzz_episodes;
	bool verbose;
} Options;

extern Options options;

/* Starts the tally, which processes forked later share. */
extern void test_start(void);

/* Every process comes to the same groups of tests in the same order. The first to ask runs one. */
extern bool test_claim(void);

/* Whether the test is to run. If so, test_end() must follow. */
extern bool test_begin(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern void test_end(void);

/* Fails the test unless the condition, which it returns, holds. */
#define CHECK(condition, ...) ((condition) || (test_fail(__VA_ARGS__), false))
extern void test_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern bool test_failed(void);

/* Says what a test measured, on the line that reports it. */
extern void test_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the tally and returns the exit status. */
extern int test_summary(void);

/* Zeroed memory. */
extern void *allocate(size_t count, size_t size);
extern double now(void);

typedef struct Random
{
	uint64_t state;
} Random;

extern uint64_t random_bits(Random *random);
extern int64_t random_below(Random *random, int64_t limit);
extern double random_unit(Random *random); /* in (0, 1) */

/* The suites. */
extern void test_distances(void);
extern void test_bounds(void);
extern void test_joins(void);
extern void test_blocks(void);
extern void test_clusters(void);
extern void test_protocol(void);
extern void test_id_sorts(void);
extern void test_jobs(void);
extern void test_streams(void);
extern void test_self_probes(void);
extern void test_hash_joins(void);
extern void test_hash_jobs(void);
extern void test_shapes(void);
extern void test_sharing(void);
extern void test_fuzz(void);
extern void test_life_cycle(void);

#endif
