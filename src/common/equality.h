/*
 * equality.h
 *		The records and results of a GJ_JOB_HASH, which joins rows whose keys are equal.
 *
 * The job is GJ_STREAMED and has no other flag (protocol.h). It makes no use of the metric, the
 * element, eps, the method or GjRowsHeader.dims. The link to the GPU limits its speed, so records
 * and pairs are rows of 32-bit words with no padding. A field of 8 bytes is aligned to 4 only.
 *
 *		record:	key, id, columns, nulls		(the last three if the side has them)
 *		pair:	probe id, build id
 *
 * Keys are equal if their bytes are. A client packs integers into them, or a hash that it rechecks.
 * It leaves out rows with a NULL key, but for probe rows that an aggregate keeps: see GJ_NULL_KEY.
 *
 * A job without groups and aggregates returns pairs: for each probe row any k of them, or all if k
 * is 0. A job with either is fused, and returns partial aggregates (GjPartialRow). A group may come
 * back any number of times and to any connection, and the client combines them. A group with no row
 * never comes back, even if nothing is grouped. The engine may hold groups back from one probe to
 * the next, so a connection's last probe, which may be empty, has k = GJ_LAST_PROBE. Once every
 * connection that probed has fetched that probe's batches, all has been returned and the build can
 * serve again. A client that stops short of that closes the job.
 */
#ifndef GPUJOIN_COMMON_EQUALITY_H
#define GPUJOIN_COMMON_EQUALITY_H

#include <assert.h>

#include "common/metric.h"

#define GJ_MAX_COLUMNS 8 /* of one side */
#define GJ_MAX_GROUP_COLUMNS 4
#define GJ_MAX_AGGREGATES 12

#define GJ_LAST_PROBE 1

/* Build rows give a result its right id, probe rows its left id. */
typedef enum GjSide
{
	GJ_SIDE_BUILD,
	GJ_SIDE_PROBE,
	GJ_SIDE_COUNT
} GjSide;

/* A job for pairs is INNER or SEMI. Its client finds unmatched rows itself, as each probe ends. */
typedef enum GjJoinType
{
	GJ_JOIN_INNER,
	GJ_JOIN_SEMI, /* one match for a probe row, whichever; if fused, the build has no column */
	GJ_JOIN_LEFT, /* a probe row with no match meets a build row of NULLs */
	GJ_JOIN_ANTI, /* the probe rows with no match; the build has no column */
	GJ_JOIN_TYPE_COUNT
} GjJoinType;

typedef enum GjAggregateFunction
{
	GJ_FUNCTION_COUNT_ROWS, /* count(*), which ignores its column */
	GJ_FUNCTION_COUNT_VALUES,
	GJ_FUNCTION_SUM,
	GJ_FUNCTION_MIN,
	GJ_FUNCTION_MAX,
	GJ_FUNCTION_COUNT
} GjAggregateFunction;

/*
 * In a record's word of nulls, bit c says that column c is NULL, whatever its bytes. GJ_NULL_KEY in
 * that word says that the row matches nothing, whatever its key.
 */
#define GJ_NULL_KEY 0x80000000u

/* What follows the key in a record. A job for pairs needs only an id, and a fused job has none. */
typedef struct GjRecordFormat
{
	uint8_t id_bytes; /* for pairs: 4 on the probe side, and 0, 4 or 8 on the build side */
	uint8_t nullable; /* 1 if the record ends with a word of nulls */
	uint8_t column_count;
	uint8_t column_bytes[GJ_MAX_COLUMNS]; /* signed integers of 4 or 8; an int2 is widened */
} GjRecordFormat;

typedef struct GjColumnRef
{
	uint8_t side; /* GjSide */
	uint8_t column;
} GjColumnRef;

typedef struct GjAggregate
{
	uint8_t function; /* GjAggregateFunction */
	GjColumnRef of;
} GjAggregate;

typedef struct GjEquality
{
	uint8_t type;      /* GjJoinType */
	uint8_t key_bytes; /* 4, 8 or 16 */
	uint8_t group_count;
	uint8_t aggregate_count;
	GjRecordFormat formats[GJ_SIDE_COUNT];
	GjColumnRef groups[GJ_MAX_GROUP_COLUMNS];
	GjAggregate aggregates[GJ_MAX_AGGREGATES];
} GjEquality;

/* An aggregate's value, in two's complement. Sums are exact, and the others are sign-extended. */
typedef struct GjInt128
{
	uint64_t low;
	int64_t high;
} GjInt128;

/*
 * The head of a fused job's result. An int64 follows for each group column, then a GjInt128 for
 * each aggregate, with zeros for NULLs. An aggregate that saw no value is NULL, unless a count.
 */
typedef struct GjPartialRow
{
	uint32_t null_groups; /* a bit for each */
	uint32_t null_aggregates;
} GjPartialRow;

static_assert(sizeof(GjPartialRow) == 8 && sizeof(GjInt128) == 16, "results have no padding");
static_assert(GJ_MAX_COLUMNS < 32 && GJ_MAX_AGGREGATES <= 32, "each has a bit in a word of nulls");

GJ_INLINE bool
gj_equality_is_fused(const GjEquality *equality)
{
	return equality->group_count + equality->aggregate_count > 0;
}

/* A column's offset in a record. Passing column_count gives the offset of the word of nulls. */
GJ_INLINE size_t
gj_equality_column_offset(const GjEquality *equality, GjSide side, int column)
{
	size_t offset = (size_t) equality->key_bytes + equality->formats[side].id_bytes;

	for (int i = 0; i < column; i++)
		offset += equality->formats[side].column_bytes[i];
	return offset;
}

GJ_INLINE size_t
gj_equality_record_bytes(const GjEquality *equality, GjSide side)
{
	return gj_equality_column_offset(equality, side, equality->formats[side].column_count) +
		   equality->formats[side].nullable * sizeof(uint32_t);
}

GJ_INLINE size_t
gj_equality_result_bytes(const GjEquality *equality)
{
	if (!gj_equality_is_fused(equality))
		return sizeof(uint32_t) + equality->formats[GJ_SIDE_BUILD].id_bytes;
	return sizeof(GjPartialRow) + equality->group_count * sizeof(int64_t) +
		   equality->aggregate_count * sizeof(GjInt128);
}

GJ_INLINE const int64_t *
gj_partial_groups(const GjPartialRow *row)
{
	return (const int64_t *) (row + 1);
}

GJ_INLINE const GjInt128 *
gj_partial_aggregates(const GjEquality *equality, const GjPartialRow *row)
{
	return (const GjInt128 *) (gj_partial_groups(row) + equality->group_count);
}

#endif
