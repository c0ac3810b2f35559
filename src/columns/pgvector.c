/*
 * pgvector.c
 *		Coordinates in pgvector's vector and halfvec.
 *
 * Both are 16 bits of dimensions, 16 unused bits, and the coordinates.
 */
#include "postgres.h"

#include "fmgr.h"

#include "columns/column_type.h"
#include "support/compat.h"

GjFlaw
gj_open_pgvector(const GjColumnType *type, Datum datum, GjValue *value)
{
	const struct varlena *vector = PG_DETOAST_DATUM_PACKED(datum);
	int16 header[2];

	memcpy(header, VARDATA_ANY(vector), sizeof(header));
	value->format = (GjValueFormat){header[0], GJ_NO_SRID};
	value->data = VARDATA_ANY(vector) + sizeof(header);
	return header[0] == 0 ? GJ_FLAW_EMPTY : GJ_FLAW_NONE;
}
