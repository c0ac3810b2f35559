/*
 * fused_states.c
 *		From the engine's 128-bit results to what each aggregate's combine function takes.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/fmgroids.h"

#include "nodes/hash/exec/fused_states.h"
#include "support/compat.h"

#define NUMERIC_BASE 10000
#define NUMERIC_DIGITS 10 /* of that base, in 128 bits */
#define NUMERIC_NEGATIVE 0x4000

/* Narrows a result to bigint. PostgreSQL raises the same error when it combines such results. */
static int64
bigint(int128 value)
{
	if (value < PG_INT64_MIN || value > PG_INT64_MAX)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"));
	return (int64) value;
}

/* The state of count, min, max and a narrow sum. Any integer type has the same Datum. */
static Datum
integer_state(int128 value, int128 count)
{
	return Int64GetDatum(bigint(value));
}

static Datum
array_state(int128 sum, int128 count)
{
	Datum items[] = {Int64GetDatum(bigint(count)), Int64GetDatum(bigint(sum))};

	return PointerGetDatum(construct_array(items, lengthof(items), INT8OID, sizeof(int64),
										   FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static void
send_numeric(StringInfo state, int128 sum)
{
	uint128 rest = sum < 0 ? -(uint128) sum : (uint128) sum;
	uint16 digits[NUMERIC_DIGITS];

	for (int i = NUMERIC_DIGITS - 1; i >= 0; i--, rest /= NUMERIC_BASE)
		digits[i] = (uint16) (rest % NUMERIC_BASE);
	pq_sendint32(state, NUMERIC_DIGITS);
	pq_sendint32(state, NUMERIC_DIGITS - 1); /* the weight of the first */
	pq_sendint32(state, sum < 0 ? NUMERIC_NEGATIVE : 0);
	pq_sendint32(state, 0); /* the scale */
	for (int i = 0; i < NUMERIC_DIGITS; i++)
		pq_sendint16(state, digits[i]);
}

/* The state of sum and avg of bigint, as int8_avg_serialize() writes it. */
static Datum
serialized_state(int128 sum, int128 count)
{
	StringInfoData state;

	pq_begintypsend(&state);
	pq_sendint64(&state, bigint(count));
	if (GJ_SUMS_BIGINTS_AS_NUMERIC)
		send_numeric(&state, sum);
	else
	{
		pq_sendint64(&state, (uint64) (sum >> 64));
		pq_sendint64(&state, (uint64) sum);
	}
	return PointerGetDatum(pq_endtypsend(&state));
}

static const GjAggregateKind kinds[] = {
	{F_COUNT_, GJ_FUNCTION_COUNT_ROWS, false, integer_state},
	{F_COUNT_ANY, GJ_FUNCTION_COUNT_VALUES, false, integer_state},
	{F_MIN_INT2, GJ_FUNCTION_MIN, false, integer_state},
	{F_MIN_INT4, GJ_FUNCTION_MIN, false, integer_state},
	{F_MIN_INT8, GJ_FUNCTION_MIN, false, integer_state},
	{F_MAX_INT2, GJ_FUNCTION_MAX, false, integer_state},
	{F_MAX_INT4, GJ_FUNCTION_MAX, false, integer_state},
	{F_MAX_INT8, GJ_FUNCTION_MAX, false, integer_state},
	{F_SUM_INT2, GJ_FUNCTION_SUM, false, integer_state},
	{F_SUM_INT4, GJ_FUNCTION_SUM, false, integer_state},
	{F_AVG_INT2, GJ_FUNCTION_SUM, true, array_state},
	{F_AVG_INT4, GJ_FUNCTION_SUM, true, array_state},

	/* The sum needs the true count, because an average of the same column may use its state. */
	{F_SUM_INT8, GJ_FUNCTION_SUM, true, serialized_state},
	{F_AVG_INT8, GJ_FUNCTION_SUM, true, serialized_state},
};

const GjAggregateKind *
gj_aggregate_kind(Oid aggregate)
{
	for (size_t i = 0; i < lengthof(kinds); i++)
		if (kinds[i].aggregate == aggregate)
			return &kinds[i];
	return NULL;
}
