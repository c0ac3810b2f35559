/*
 * geometry.c
 *		Coordinates in PostGIS's geometry and geography.
 *
 * Both are stored alike, and often unaligned: three bytes of SRID, a byte of flags, maybe eight
 * more bytes of flags, maybe a bounding box of float4s, then 32 bits each of type and of count,
 * and for a point its float8s in the order x, y, z, m. M is a measure, and is never read. A
 * collection's count is of its members, each of which begins with a type and a count again.
 */
#include "postgres.h"

#include "columns/column_type.h"
#include "support/compat.h"

#define HAS_Z 0x01
#define HAS_M 0x02
#define HAS_BOX 0x04
#define GEODETIC 0x08
#define MORE_FLAGS 0x10 /* only with SECOND_FORMAT */
#define SECOND_FORMAT 0x40

#define POINT_TYPE 1
#define MULTIPOINT_TYPE 4
#define COLLECTION_TYPE 7

/* Only a damaged value ends before its coordinates. It counts as a shape that is broken. */
static GjFlaw
cut_short(const uint8 *bytes, GjValue *value)
{
	*value = (GjValue){(const char *) bytes, {2}, .shape.end = (const char *) bytes};
	return GJ_FLAW_NOT_A_POINT;
}

GjFlaw
gj_open_postgis(const GjColumnType *type, Datum datum, GjValue *value)
{
	const struct varlena *stored = PG_DETOAST_DATUM_PACKED(datum);
	const uint8 *bytes = (const uint8 *) VARDATA_ANY(stored);
	size_t size = VARSIZE_ANY_EXHDR(stored);
	uint8 flags = size > 3 ? bytes[3] : 0;
	int dims = flags & HAS_Z ? 3 : 2;
	size_t offset = 4;
	size_t box;
	struct
	{
		uint32 type;
		uint32 count;
	} body;

	if ((flags & SECOND_FORMAT) && (flags & MORE_FLAGS))
		offset += sizeof(uint64);
	box = offset;
	if (flags & HAS_BOX)
		offset += 2 * sizeof(float) * (flags & GEODETIC ? 3 : dims + ((flags & HAS_M) != 0));
	if (unlikely(offset + sizeof(body) > size))
		return cut_short(bytes, value);
	memcpy(&body, bytes + offset, sizeof(body));
	value->has_m = (flags & HAS_M) != 0;
	value->is_member = body.type != POINT_TYPE;
	while ((body.type == MULTIPOINT_TYPE || body.type == COLLECTION_TYPE) && body.count == 1 &&
		   offset + 2 * sizeof(body) <= size)
		memcpy(&body, bytes + (offset += sizeof(body)), sizeof(body));
	if (body.count == 0)
		return GJ_FLAW_EMPTY;

	value->format = (GjValueFormat){dims, (bytes[0] & 0x1f) << 16 | bytes[1] << 8 | bytes[2]};
	value->data = (const char *) bytes + offset + sizeof(body);
	if (body.type == POINT_TYPE)
		return likely(offset + sizeof(body) + dims * sizeof(double) <= size)
				   ? GJ_FLAW_NONE
				   : cut_short(bytes, value);

	value->format.dims = 2;
	value->data -= sizeof(body);
	value->is_member = false;
	value->shape.end = (const char *) bytes + size;
	value->shape.box =
		(flags & (HAS_BOX | GEODETIC)) == HAS_BOX ? (const char *) bytes + box : NULL;
	value->shape.ordinates = dims + value->has_m;
	value->shape.has_z = dims > 2;
	return GJ_FLAW_NOT_A_POINT;
}
