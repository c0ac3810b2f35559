/*
 * keyed.h
 *		Seeded tables for hash joins, and a job that joins them.
 */
#ifndef GPUJOIN_TEST_ENGINE_KEYED_H
#define GPUJOIN_TEST_ENGINE_KEYED_H

#include "client.h"

typedef enum KeySpread
{
	KEYS_UNIQUE,   /* in the build; half of the probe rows match */
	KEYS_REPEATED, /* from once to some forty times */
	KEYS_HEAVY,    /* one key has half the rows of each side */
	KEYS_HIGH,     /* they differ only in their last three bytes */
	KEYS_COUNT
} KeySpread;

extern const char *const key_spread_names[KEYS_COUNT];

/* A record is made of the fields that the job has. A row's id is made of its number. */
typedef struct KeyedRow
{
	uint8_t key[16];
	int64_t columns[GJ_MAX_COLUMNS];
	uint32_t nulls;
} KeyedRow;

typedef struct KeyedJoin
{
	GjSpec spec;
	KeyedRow *rows[GJ_SIDE_COUNT]; /* the build's are in the order of their keys */
	int64_t counts[GJ_SIDE_COUNT];
	int64_t k;    /* for pairs */
	int64_t next; /* the first probe row not yet sent */
} KeyedJoin;

typedef void (*BatchCheck)(void *context, const char *rows, int64_t count);

extern GjSpec keyed_spec(GjEquality equality);

/*
 * Column 0 has a few values, column 1 many, and the others any, the extremes most of all. Where a
 * side is nullable, so are its keys.
 */
extern KeyedJoin keyed_join(GjEquality equality, KeySpread spread, int64_t build_rows,
							int64_t probe_rows);
extern void keyed_free(KeyedJoin *join);

/* The build rows with a probe row's key bytes are those from the result up to *end. */
extern int64_t keyed_range(const KeyedJoin *join, const KeyedRow *probe, int64_t *end);

/* The row that has a build id, if any does. */
extern int64_t keyed_build_row(const KeyedJoin *join, const char *id);

/* Creates the job, puts the build and starts. */
extern bool keyed_start(const KeyedJoin *join, Client *leader, uint64_t *token);

/* Puts the next probe rows, so many at most. */
extern bool keyed_put_block(KeyedJoin *join, Client *client, int64_t rows);

/* Runs the job on three connections at once, with blocks of many sizes. Returns its stats. */
extern GjStats keyed_run(KeyedJoin *join, BatchCheck check, void *context);

/* Each runs the job, and compares its result with the one from sorting. In keyed_oracle.c. */
extern GjStats keyed_check_pairs(KeyedJoin *join);
extern GjStats keyed_check_groups(KeyedJoin *join, int64_t *groups, int64_t *partial_rows);

#endif
