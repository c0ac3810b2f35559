/*
 * postgis.c
 *		Asks PostGIS what an SRID stands for.
 */
#include "postgres.h"

#include <math.h>

#include "executor/spi.h"

#include "columns/postgis.h"
#include "common/metrics/spheroid.h"

#define UNKNOWN_SRID 0
#define WGS84_SRID 4326

/* The only value of a query, or NULL. It lasts until SPI_finish(). */
static char *
select_text(const char *query)
{
	if (SPI_execute(query, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", query);
	return SPI_processed == 0 ? NULL
							  : SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
}

/* The name of PostGIS's schema, quoted if need be. It lasts until SPI_finish(). */
static const char *
postgis_schema(void)
{
	return select_text("SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension "
					   "WHERE extname OPERATOR(pg_catalog.=) 'postgis'");
}

/* Finds whether an SRID is in degrees. Returns false if spatial_ref_sys does not describe it. */
static bool
look_up_srid(int32 srid, bool *in_degrees)
{
	const char *definition;

	*in_degrees = srid == WGS84_SRID;
	if (srid == WGS84_SRID || srid == UNKNOWN_SRID)
		return srid == WGS84_SRID;

	SPI_connect();
	definition = select_text(psprintf("SELECT proj4text FROM %s.spatial_ref_sys "
									  "WHERE srid OPERATOR(pg_catalog.=) %d",
									  postgis_schema(), srid));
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
	bool on_globe = gj_metric_on_globe(metric);
	bool in_degrees;

	if (srid == GJ_NO_SRID || (metric_given && !on_globe) || !look_up_srid(srid, &in_degrees))
		return;
	if (in_degrees && !on_globe)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("geometry in longitude and latitude has no default metric"),
				errdetail("SRID %d of %s is in degrees.", srid, subject),
				errhint("Pass metric => 'haversine' for metres, or metric => 'l2' for degrees."));
	if (!in_degrees && on_globe)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("metric %s needs longitude and latitude", gj_metrics[metric].name),
				errdetail("SRID %d of %s is a projection.", srid, subject),
				errhint("Use metric l2, which measures in the units of the projection."));
}

void
gj_check_z_metric(GjValueFormat format, bool metric_given, const char *subject)
{
	if (!metric_given && format.srid != GJ_NO_SRID && format.dims > 2)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("geometry with Z has no default metric"),
			errdetail("A point in %s has a Z coordinate.", subject),
			errhint(
				"Pass metric => 'planar' to ignore Z as ST_DWithin does, or metric => 'l2' to measure in three dimensions."));
}

/* PostGIS's distance from POINT(0 0) to a place, whose coordinates are written as in WKT. */
static double
metres_from_origin(int32 srid, const char *place)
{
	const char *schema = postgis_schema();
	bool is_null;

	(void) select_text(psprintf(
		"SELECT %s.ST_Distance('SRID=%d;POINT(0 0)'::%s.geography, 'SRID=%d;POINT(%s)'::%s.geography, true)",
		schema, srid, schema, srid, place, schema));
	return DatumGetFloat8(SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null));
}

/*
 * An SRID can name its spheroid in many ways, so PostGIS is asked to measure it instead. With
 * n = f / (2 - f), a quarter of the meridian is that of the equator times
 * (1 + n^2/4 + n^4/64 + ...) / (1 + n). The results are rounded to what those lengths can tell, so
 * that they do not depend on the last bits of PostGIS's arithmetic.
 */
static GjSpheroid
measure_spheroid(int32 srid)
{
	double equator;
	double meridian;
	double n = 0;

	SPI_connect();
	equator = metres_from_origin(srid, "90 0");
	meridian = metres_from_origin(srid, "0 90");
	SPI_finish();
	for (int step = 0; step < 8; step++)
		n = equator / meridian * (1 + n * n / 4 * (1 + n * n / 16)) - 1;
	return (GjSpheroid){rint(equator / (GJ_PI / 2) * 1e5) / 1e5,
						fabs(rint(2 * n / (1 + n) * 0x1p42)) * 0x1p-42};
}

GjSpheroid
gj_srid_spheroid(int32 srid)
{
	GjSpheroid wgs84 = gj_spheroid_of((GjFormat){0});
	GjSpheroid spheroid;

	if (gj_srid_is_on_wgs84(srid))
		return (GjSpheroid){0};
	spheroid = measure_spheroid(srid);
	if (spheroid.radius == wgs84.radius && fabs(spheroid.flattening - wgs84.flattening) < 0x1p-42)
		return (GjSpheroid){0};
	if (!(spheroid.radius > 0) || !gj_spheroid_is_valid(spheroid))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("metric spheroid cannot measure SRID %d", srid),
				errdetail("Its spheroid has a flattening of %.3g, and the limit is %g.",
						  spheroid.flattening, GJ_MAX_FLATTENING));
	return spheroid;
}

bool
gj_srid_is_on_wgs84(int32 srid)
{
	return srid == GJ_NO_SRID || srid == UNKNOWN_SRID || srid == WGS84_SRID;
}
