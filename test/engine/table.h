/*
 * table.h
 *		Rows for the engine, made from a seed in patterns that are meant to break it.
 */
#ifndef GPUJOIN_TEST_ENGINE_TABLE_H
#define GPUJOIN_TEST_ENGINE_TABLE_H

#include "check.h"

typedef enum Pattern
{
	PATTERN_UNIFORM,
	PATTERN_SKEWED,
	PATTERN_CLUSTERS,
	PATTERN_LATTICE, /* many pairs share each distance */
	PATTERN_SHELL,   /* rows come in twos, at shell_distance() to within the last few bits */
	PATTERN_DUPLICATES,
	PATTERN_EQUAL,
	PATTERN_OFFSET,
	PATTERN_FAR_CLUSTERS,
	PATTERN_OUTLIER,
	PATTERN_NORMS, /* lengths differ by up to 1e6 */
	PATTERN_RANGE, /* close twos, spread over a huge range */
	PATTERN_UNDER_HALF,
	PATTERN_PAST_HALF,
	PATTERN_TINY,
	PATTERN_HUGE,
	PATTERN_SUBNORMAL,
	PATTERN_EXTREME, /* differences overflow */
	PATTERN_GLOBE,
	PATTERN_POLES,
	PATTERN_ANTIMERIDIAN,
	PATTERN_SORTED, /* each row is nearer than the one before to the last ones */
	PATTERN_COUNT
} Pattern;

extern const char *const pattern_names[PATTERN_COUNT];
extern const char *const element_names[GJ_ELEMENT_COUNT];

typedef struct Table
{
	GjFormat format;
	bool grouped;
	size_t stride;
	int64_t count;
	char *records;
	uint32_t trailer; /* the flags of a streamed job that add to its records */
} Table;

/* Row i has the id id_of_row(i). groups is how many there are, or 0. Free the records. */
extern Table table_make(GjFormat format, Pattern pattern, int64_t count, int64_t groups,
						uint64_t seed);

/* Moves the last count rows to a table that shares the memory and starts the ids again. */
extern Table table_split(Table *table, int64_t count);

/* A copy whose records end with a key, of few values, and a radius around eps, as flags ask. */
extern Table table_with_trailer(const Table *table, uint32_t flags, double eps);

extern double shell_distance(GjMetric metric);

/* Ids are scattered over all of int64, in no order. */
extern int64_t id_of_row(int64_t row);
extern uint64_t row_of_id(int64_t id);

static inline char *
table_record(const Table *table, int64_t row)
{
	return table->records + row * table->stride;
}

static inline char *
table_position(const Table *table, int64_t row)
{
	return table_record(table, row) + gj_position_offset(table->grouped);
}

static inline int64_t
table_group(const Table *table, int64_t row)
{
	return table->grouped ? ((const int64_t *) table_record(table, row))[1] : 0;
}

static inline int64_t
table_key(const Table *table, int64_t row)
{
	return *(const int64_t *) (table_record(table, row + 1) - gj_key_from_end(table->trailer));
}

/* The table's trailer must have GJ_BANDED. */
static inline GjBand
table_band(const Table *table, int64_t row)
{
	return *(const GjBand *) (table_record(table, row + 1) - gj_trailer_bytes(table->trailer));
}

/* Without a sure radius, every pair is sure. */
static inline bool
table_is_sure(const Table *table, int64_t row, double distance)
{
	const char *sure = table_record(table, row + 1) - gj_sure_from_end(table->trailer);

	return (table->trailer & GJ_ROW_SURE) == 0 || distance < *(const double *) sure;
}

static inline double
table_radius(const Table *table, int64_t row)
{
	return ((const double *) table_record(table, row + 1))[-1];
}

#endif
