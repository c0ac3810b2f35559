/*
 * globe.c
 *		Looking an SRID up in spatial_ref_sys, and having PostGIS measure its globe.
 *
 * A join that has no pair to measure must not fail for its SRID. So PostGIS is asked only about an
 * SRID that it can read and that is declared geographic.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "columns/globe.h"
#include "common/metric.h"

/* Outside these radii, in metres, PostGIS's rounding or an overflow would spoil the measure. */
#define LEAST_RADIUS 1e-3
#define GREATEST_RADIUS 1e15

bool
gj_is_usual_spheroid(int32 srid)
{
	return srid == 4326 || srid == 4269 || srid == 4258;
}

static Oid
schema_of(Oid type)
{
	return GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace, ObjectIdGetDatum(getBaseType(type)));
}

/* Whether a query by the current user, such as PostGIS runs, sees every row of a table. */
static bool
may_read(Oid schema, Oid table)
{
	return OidIsValid(table) && get_rel_relkind(table) == RELKIND_RELATION &&
		   DatumGetBool(DirectFunctionCall2(has_schema_privilege_id, ObjectIdGetDatum(schema),
											CStringGetTextDatum("USAGE"))) &&
		   pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

/* A text column of a row. It is empty for NULL, and if the table has no such column. */
static const char *
text_column(Relation table, HeapTuple row, const char *name)
{
	AttrNumber column = get_attnum(RelationGetRelid(table), name);
	Oid type = column > 0 ? get_atttype(RelationGetRelid(table), column) : InvalidOid;
	bool is_null;
	Datum value;

	if (type != VARCHAROID && type != TEXTOID)
		return "";
	value = heap_getattr(row, column, RelationGetDescr(table), &is_null);
	return is_null ? "" : TextDatumGetCString(value);
}

/*
 * PostGIS prefers a row's well-known text to its PROJ string. It refuses a compound system, even
 * one of degrees and a height.
 */
static bool
declares_degrees(Relation table, HeapTuple row)
{
	const char *known_text = text_column(table, row, "srtext");
	const char *proj = text_column(table, row, "proj4text");

	if (pg_strncasecmp(known_text, "GEOGC", strlen("GEOGC")) == 0)
		return true;
	return pg_strncasecmp(known_text, "PROJC", strlen("PROJC")) != 0 &&
		   pg_strncasecmp(known_text, "COMP", strlen("COMP")) != 0 &&
		   (strstr(proj, "+proj=longlat") != NULL || strstr(proj, "+proj=latlon") != NULL ||
			strstr(proj, "+proj=lonlat") != NULL);
}

/* The planner asks this many times for one query, so the table is read without planning another. */
bool
gj_srid_is_geographic(Oid type, int32 srid)
{
	Oid schema;
	Oid relid;
	Oid index;
	AttrNumber column;
	Relation table;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;
	bool result;

	if (gj_is_usual_spheroid(srid))
		return true;
	schema = schema_of(type);
	relid = get_relname_relid("spatial_ref_sys", schema);
	if (srid <= 0 || !ActiveSnapshotSet() || !may_read(schema, relid))
		return false;

	table = table_open(relid, AccessShareLock);
	list_free(RelationGetIndexList(table));
	index = table->rd_pkindex;
	column = get_attnum(relid, "srid");
	result = column > 0 && get_atttype(relid, column) == INT4OID;
	if (result)
	{
		ScanKeyInit(&key, column, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(srid));
		scan = systable_beginscan(table, index, OidIsValid(index), GetActiveSnapshot(), 1, &key);
		row = systable_getnext(scan);
		result = HeapTupleIsValid(row) && declares_degrees(table, row);
		systable_endscan(scan);
	}
	table_close(table, AccessShareLock);
	return result;
}

static Datum
place_on_equator(Oid geography, int32 srid, int longitude)
{
	Oid input;
	Oid parameter;

	getTypeInputInfo(geography, &input, &parameter);
	return OidInputFunctionCall(input, psprintf("SRID=%d;POINT(%d 0)", srid, longitude), parameter,
								-1);
}

/*
 * An SRID can name its spheroid in many ways, so ST_Distance measures a quarter of the equator, on
 * the sphere and on the spheroid. It rounds to 1e-8 m. Under a flattening of 1/2, the equator is
 * the shortest way. Over it, a comes out at most a tenth short, and the globe still looks that
 * flat.
 */
GjGlobe
gj_measure_globe(Oid type, int32 srid)
{
	Oid geography = getBaseType(type);
	Oid arguments[] = {geography, geography, BOOLOID};
	Oid distance;
	Datum from;
	Datum to;
	GjGlobe globe = {GJ_GLOBE_MEASURED};

	if (gj_is_usual_spheroid(srid))
		return (GjGlobe){GJ_GLOBE_USUAL};
	distance = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("st_distance"),
							   PointerGetDatum(buildoidvector(arguments, lengthof(arguments))),
							   ObjectIdGetDatum(schema_of(geography)));
	if (!OidIsValid(distance) || !gj_srid_is_geographic(geography, srid))
		return (GjGlobe){GJ_GLOBE_UNKNOWN};

	from = place_on_equator(geography, srid, 0);
	to = place_on_equator(geography, srid, 90);
	globe.mean_radius =
		DatumGetFloat8(OidFunctionCall3(distance, from, to, BoolGetDatum(false))) / (GJ_PI / 2);
	globe.equator_radius =
		DatumGetFloat8(OidFunctionCall3(distance, from, to, BoolGetDatum(true))) / (GJ_PI / 2);
	return globe.mean_radius >= LEAST_RADIUS && globe.equator_radius <= GREATEST_RADIUS
			   ? globe
			   : (GjGlobe){GJ_GLOBE_UNKNOWN};
}
