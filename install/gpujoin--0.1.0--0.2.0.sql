\echo Use "ALTER EXTENSION gpujoin UPDATE" to load this file. \quit

ALTER FUNCTION eps_suggest(regclass, gpujoin_columns, float8, text, gpujoin_columns,
	gpujoin_columns, text) SUPPORT gpujoin_support;

-- Warn of each view that a safer default breaks or changes. CHANGELOG.md lists those defaults.

DO $$
BEGIN
	CREATE FUNCTION gpujoin_check_view(pg_catalog.oid) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
EXCEPTION WHEN undefined_function THEN
	RAISE object_not_in_prerequisite_state
	USING MESSAGE = 'this session still has the library of gpujoin 0.1.0',
		HINT = 'Reconnect, or restart the server if the library is in shared_preload_libraries.';
END $$;

DO $$
DECLARE
	stored record;
	detail text;
	hint text;
	changes integer;
BEGIN
	FOR stored IN
		SELECT DISTINCT c.oid, i.type, i.identity
		FROM pg_catalog.pg_proc f
		JOIN pg_catalog.pg_depend d ON d.refobjid = f.oid
		JOIN pg_catalog.pg_rewrite r ON r.oid = d.objid AND r.ev_type = '1'
		JOIN pg_catalog.pg_class c ON c.oid = r.ev_class,
		pg_catalog.pg_identify_object(c.tableoid, c.oid, 0) i
		WHERE d.refclassid = f.tableoid AND d.classid = r.tableoid
			AND f.prosupport::oid = 'gpujoin_support(internal)'::regprocedure::oid
			AND NOT pg_catalog.pg_is_other_temp_schema(c.relnamespace)
		ORDER BY i.identity
	LOOP
		BEGIN
			changes := gpujoin_check_view(stored.oid);
			IF changes & 2 <> 0 THEN
				RAISE WARNING '% % now has other distances', stored.type, stored.identity
				USING DETAIL = 'The default metric for geography is now spheroid, as in ST_DWithin.',
					HINT = 'To keep the sphere, add metric => ''haversine''.';
			END IF;
			IF changes & 1 <> 0 THEN
				RAISE WARNING '% % now has other rows', stored.type, stored.identity
				USING DETAIL = 'Lines, polygons and MultiPoints are now joined, and are no longer skipped.',
					HINT = 'To leave such rows out, join a view that tests GeometryType().';
			END IF;
		EXCEPTION
			WHEN data_exception OR cardinality_violation OR ambiguous_column OR ambiguous_alias THEN
				GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
				RAISE WARNING '% % now fails: %', stored.type, stored.identity, SQLERRM
				USING DETAIL = detail, HINT = hint;
			WHEN OTHERS THEN
				RAISE WARNING '% % could not be checked: %', stored.type, stored.identity, SQLERRM;
		END;
	END LOOP;
END $$;

DROP FUNCTION gpujoin_check_view(pg_catalog.oid);

CREATE FUNCTION eps_thin(
	tbl regclass, cols gpujoin_columns, eps float8,
	order_by gpujoin_columns DEFAULT NULL,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	id_type bigint DEFAULT NULL)
RETURNS TABLE (id bigint, kept_id bigint)
AS 'MODULE_PATHNAME', 'gpujoin_eps_thin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_thin(
	tbl regclass, cols gpujoin_columns, eps float8, id_type uuid,
	order_by gpujoin_columns DEFAULT NULL,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error')
RETURNS TABLE (id uuid, kept_id uuid)
AS 'MODULE_PATHNAME', 'gpujoin_eps_thin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_thin(
	tbl regclass, cols gpujoin_columns, eps float8, id_type name,
	order_by gpujoin_columns DEFAULT NULL,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error')
RETURNS TABLE (id text, kept_id text)
AS 'MODULE_PATHNAME', 'gpujoin_eps_thin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

-- The index. Its one operator class takes any type, since pgvector may be installed later, and a
-- build refuses those that hold no vectors.
CREATE FUNCTION gpujoin_index_handler(internal) RETURNS index_am_handler
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE ACCESS METHOD gpujoin TYPE INDEX HANDLER gpujoin_index_handler;
COMMENT ON ACCESS METHOD gpujoin IS 'exact searches by distance';

CREATE OPERATOR CLASS gpujoin_ops DEFAULT FOR TYPE anyelement USING gpujoin AS STORAGE anyelement;

CREATE FUNCTION gpujoin_indexes()
RETURNS TABLE (index regclass, device text, memory_bytes bigint, device_memory_bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL RESTRICTED ROWS 10;

CREATE VIEW gpujoin_indexes AS SELECT * FROM gpujoin_indexes();

GRANT SELECT ON gpujoin_indexes TO PUBLIC;

CREATE FUNCTION gpujoin_prewarm(index regclass) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c STRICT PARALLEL RESTRICTED;

-- The distance of an array and another type

CREATE FUNCTION gpujoin_distance_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c STRICT PARALLEL SAFE;

CREATE FUNCTION gpujoin_distance(a anynonarray, b float8[], metric text DEFAULT NULL) RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_distance_mixed' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT gpujoin_distance_support;

CREATE FUNCTION gpujoin_distance(a float8[], b anynonarray, metric text DEFAULT NULL) RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_distance_mixed' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT gpujoin_distance_support;
