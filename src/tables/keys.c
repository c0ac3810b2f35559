/*
 * keys.c
 *		Stacking keys in a buffer, and printing them.
 */
#include "postgres.h"

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "support/compat.h"
#include "tables/keys.h"

#define SHOWN_BYTES 100

StaticAssertDecl(MAXIMUM_ALIGNOF == 8, "the engine expects keys to be stacked in words");
StaticAssertDecl(sizeof(Datum) == sizeof(int64), "gpujoin needs a 64-bit server");

static size_t
value_bytes(const GjColumn *column, Datum value)
{
	return column->by_value ? sizeof(Datum) : datumGetSize(value, false, column->length);
}

size_t
gj_key_prepare(const GjColumn *columns, int count, const NullableDatum *key, NullableDatum *plain)
{
	size_t bytes = 0;

	for (int i = 0; i < count; i++)
	{
		Assert(!key[i].isnull || columns[i].nullable);
		plain[i] = key[i];
		if (columns[i].nullable)
			bytes += sizeof(int64);
		if (key[i].isnull)
			continue;
		if (columns[i].length == -1)
			plain[i].value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(key[i].value));
		bytes += MAXALIGN(value_bytes(&columns[i], plain[i].value));
		if (columns[i].length < 0)
			bytes += sizeof(GjKeyTag);
	}
	return bytes;
}

char *
gj_key_push(const GjColumn *columns, int count, const NullableDatum *plain, char *top)
{
	for (int i = 0; i < count; i++)
	{
		const Datum *value = &plain[i].value;
		size_t bytes;

		if (columns[i].nullable)
		{
			top -= sizeof(int64);
			*(int64 *) top = plain[i].isnull;
		}
		if (plain[i].isnull)
			continue;
		bytes = value_bytes(&columns[i], *value);
		if (columns[i].length < 0)
		{
			top -= sizeof(GjKeyTag);
			*(GjKeyTag *) top = (GjKeyTag){
				bytes,
				columns[i].length == -1 ? bytes - VARSIZE_ANY_EXHDR(DatumGetPointer(*value)) : 0};
		}
		top -= MAXALIGN(bytes);
		memcpy(top, columns[i].by_value ? (const char *) value : DatumGetPointer(*value), bytes);
	}
	return top;
}

char *
gj_key_describe(const GjColumn *columns, int count, const NullableDatum *key)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < count; i++)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(columns[i].type, &output, &is_varlena);
		appendStringInfo(&text, "%s%s", i > 0 ? ", " : "",
						 key[i].isnull ? "NULL" : OidOutputFunctionCall(output, key[i].value));
	}
	if (text.len > SHOWN_BYTES)
	{
		text.len = pg_mbcliplen(text.data, text.len, SHOWN_BYTES);
		appendStringInfoString(&text, "...");
	}
	return count > 1 ? psprintf("(%s)", text.data) : text.data;
}
