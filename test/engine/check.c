/*
 * check.c
 *		The tally of tests, and small tools.
 */
#include "check.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define FORMAT_INTO(text, format)                                                                  \
	do                                                                                             \
	{                                                                                              \
		va_list arguments;                                                                         \
		va_start(arguments, format);                                                               \
		vsnprintf(text, sizeof(text), format, arguments);                                          \
		va_end(arguments);                                                                         \
	} while (0)

static char name[512];
static char failure[512];
static char note[512];
static double began;

static struct
{
	atomic_int passed;
	atomic_int failed;
	atomic_int claimed;
} * tally;

void
test_start(void)
{
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (tally == MAP_FAILED)
	{
		perror("engine-test");
		exit(2);
	}
}

bool
test_claim(void)
{
	static int reached;
	int group = reached++;

	return atomic_compare_exchange_strong(&tally->claimed, &group, reached);
}

bool
test_begin(const char *format, ...)
{
	FORMAT_INTO(name, format);
	failure[0] = note[0] = '\0';
	began = now();
	return strstr(name, options.only) != NULL;
}

void
test_end(void)
{
	if (test_failed())
		printf("not ok %s: %s%s\n", name, failure, note);
	else if (options.verbose)
		printf("ok %s%s, %.0f ms\n", name, note, (now() - began) * 1000);
	tally->failed += test_failed();
	tally->passed += !test_failed();
	fflush(stdout);
}

void
test_fail(const char *format, ...)
{
	if (!test_failed())
		FORMAT_INTO(failure, format);
}

bool
test_failed(void)
{
	return failure[0] != '\0';
}

void
test_note(const char *format, ...)
{
	FORMAT_INTO(note, format);
}

int
test_summary(void)
{
	printf("%d passed, %d failed\n", tally->passed, tally->failed);
	return tally->failed > 0 || tally->passed == 0;
}

void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (memory == NULL)
	{
		perror("engine-test");
		exit(2);
	}
	return memory;
}

double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double) time.tv_sec + 1e-9 * (double) time.tv_nsec;
}

/* SplitMix64. */
uint64_t
random_bits(Random *random)
{
	uint64_t bits = random->state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

int64_t
random_below(Random *random, int64_t limit)
{
	return (int64_t) (random_bits(random) % (uint64_t) limit);
}

double
random_unit(Random *random)
{
	return ((double) (random_bits(random) >> 12) + 0.5) * 0x1p-52;
}
