/*
 * keys.h
 *		Ids and groups on their way from a reader to the leader.
 *
 * Keys that need ranking are stacked down from the end of the buffer that holds their records, in
 * the same order: a row's id, its order_by columns, and its group. A value of variable length has
 * a GjKeyTag above it. Above that, a nullable column has a word that says whether it has a value.
 */
#ifndef GPUJOIN_TABLES_KEYS_H
#define GPUJOIN_TABLES_KEYS_H

#include "tables/source.h"

/* Widens the value of an id or a group whose mode is GJ_KEY_INTEGER. */
static inline int64
gj_integer_key(const GjColumn *column, Datum value)
{
	if (column->length == sizeof(int64))
		return DatumGetInt64(value);
	if (column->length == sizeof(int32))
		return DatumGetInt32(value);
	return column->length == sizeof(int16) ? DatumGetInt16(value) : DatumGetChar(value);
}

/* Detoasts a key into "plain", and returns the bytes that stacking it takes. */
extern size_t gj_key_prepare(const GjColumn *columns, int count, const NullableDatum *key,
							 NullableDatum *plain);

/* Stacks a key below "top", and returns the new top. */
extern char *gj_key_push(const GjColumn *columns, int count, const NullableDatum *plain, char *top);

/*
 * Reads the key below "top", and returns the new top. A value that is passed by reference points
 * "shift" bytes on from its place, into a copy of the stack. "nulls" is for nullable columns.
 */
static inline char *
gj_key_pop(const GjColumn *columns, int count, Datum *values, bool *nulls, char *top,
		   uintptr_t shift)
{
	for (int i = 0; i < count; i++)
	{
		bool is_null = false;

		if (columns[i].nullable)
		{
			top -= sizeof(int64);
			is_null = *(int64 *) top != 0;
		}
		if (nulls != NULL)
			nulls[i] = is_null;
		if (is_null)
		{
			values[i] = (Datum) 0;
			continue;
		}
		if (columns[i].length < 0)
		{
			top -= sizeof(GjKeyTag);
			top -= MAXALIGN(((GjKeyTag *) top)->bytes);
		}
		else
			top -= MAXALIGN(columns[i].length);
		values[i] = columns[i].by_value ? *(Datum *) top : PointerGetDatum(top) + shift;
	}
	return top;
}

/* Prints a key for a message, as 7 or (1, 21). Long values are cut short. */
extern char *gj_key_describe(const GjColumn *columns, int count, const NullableDatum *key);

#endif
