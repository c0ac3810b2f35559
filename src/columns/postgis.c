/*
 * postgis.c
 *		Coordinates in PostGIS's geometry and geography.
 *
 * Both are stored alike, and often unaligned: three bytes of SRID, a byte of flags, maybe eight
 * more bytes of flags, maybe a bounding box of float4s, then 32 bits each of type and of count,
 * and for a point its float8s in the order x, y, z, m. M is a measure, and is never read. A
 * collection's count is of its members, each of which begins with a type and a count again.
 */
#include "postgres.h"

#include "executor/spi.h"

#include "columns/column_type.h"
#include "columns/postgis.h"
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
#define UNKNOWN_SRID 0
#define WGS84_SRID 4326

GjFlaw
gj_open_postgis(const GjColumnType *type, Datum datum, GjValue *value)
{
	const struct varlena *stored = PG_DETOAST_DATUM_PACKED(datum);
	const uint8 *bytes = (const uint8 *) VARDATA_ANY(stored);
	uint8 flags = bytes[3];
	int dims = flags & HAS_Z ? 3 : 2;
	size_t offset = 4;
	struct
	{
		uint32 type;
		uint32 count;
	} body;

	if ((flags & SECOND_FORMAT) && (flags & MORE_FLAGS))
		offset += sizeof(uint64);
	if (flags & HAS_BOX)
		offset += 2 * sizeof(float) * (flags & GEODETIC ? 3 : dims + ((flags & HAS_M) != 0));
	memcpy(&body, bytes + offset, sizeof(body));
	value->is_member = body.type != POINT_TYPE;
	while ((body.type == MULTIPOINT_TYPE || body.type == COLLECTION_TYPE) && body.count == 1)
		memcpy(&body, bytes + (offset += sizeof(body)), sizeof(body));
	if (body.count == 0)
		return GJ_FLAW_EMPTY;
	if (body.type != POINT_TYPE)
		return GJ_FLAW_NOT_A_POINT;

	value->format = (GjValueFormat){dims, (bytes[0] & 0x1f) << 16 | bytes[1] << 8 | bytes[2]};
	value->data = (const char *) bytes + offset + sizeof(body);
	return GJ_FLAW_NONE;
}

/* The only value of a query, or NULL. It lasts until SPI_finish(). */
static char *
select_text(const char *query)
{
	if (SPI_execute(query, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", query);
	return SPI_processed == 0 ? NULL
							  : SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
}

/* Returns false for an SRID that spatial_ref_sys does not describe. */
static bool
look_up_srid(int32 srid, bool *in_degrees)
{
	const char *schema;
	const char *definition;

	*in_degrees = srid == WGS84_SRID;
	if (srid == WGS84_SRID || srid == UNKNOWN_SRID)
		return srid == WGS84_SRID;

	SPI_connect();
	schema =
		select_text("SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension "
					"WHERE extname OPERATOR(pg_catalog.=) 'postgis'");
	definition = select_text(psprintf("SELECT proj4text FROM %s.spatial_ref_sys "
									  "WHERE srid OPERATOR(pg_catalog.=) %d",
									  schema, srid));
	if (definition != NULL && strstr(definition, "+proj=") == NULL)
		definition = NULL;
	*in_degrees = definition != NULL && (strstr(definition, "+proj=longlat") != NULL ||
										 strstr(definition, "+proj=latlon") != NULL);
	SPI_finish();
	return definition != NULL;
}

void
gj_check_srid_metric(int32 srid, GjMetric metric, bool metric_given, const char *subject)
{
	bool on_sphere = gj_metric_on_sphere(metric);
	bool in_degrees;

	if (srid == GJ_NO_SRID || (metric_given && !on_sphere) || !look_up_srid(srid, &in_degrees))
		return;
	if (in_degrees && !on_sphere)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("geometry in longitude and latitude has no default metric"),
				errdetail("SRID %d of %s is in degrees.", srid, subject),
				errhint("Pass metric => 'haversine' for metres, or metric => 'l2' for degrees."));
	if (!in_degrees && on_sphere)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("metric %s needs longitude and latitude", gj_metrics[metric].name),
				errdetail("SRID %d of %s is a projection.", srid, subject),
				errhint("Use metric l2, which measures in the units of the projection."));
}
