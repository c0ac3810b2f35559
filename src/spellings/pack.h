/*
 * pack.h
 *		heap_fill_tuple() for the commonest rows, in one pass and without a call.
 */
#ifndef GPUJOIN_SPELLINGS_PACK_H
#define GPUJOIN_SPELLINGS_PACK_H

#include "access/htup_details.h"

#include "support/compat.h"

/* Returns false, having written some of it, if the row has a NULL or a long value, or no room. */
static inline bool
gj_pack_plain(TupleDesc columns, const Datum *values, const bool *nulls, char *data, size_t room,
			  size_t *length)
{
	size_t offset = 0;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		const char *value = DatumGetPointer(values[i]);
		size_t bytes = column->attlen;

		if (nulls[i])
			return false;
		if (column->attlen > 0)
			offset = att_align_nominal(offset, column->attalign);
		else if (column->attlen == -1 && VARATT_IS_SHORT(value) && !VARATT_IS_EXTERNAL(value))
			bytes = VARSIZE_SHORT(value);
		else
			return false;
		if (offset + bytes > room)
			return false;

		if (column->attbyval)
			store_att_byval(data + offset, values[i], column->attlen);
		else
			memcpy(data + offset, value, bytes);
		offset += bytes;
	}
	*length = offset;
	return true;
}

#endif
