-- Generated from gpujoin.sql.in by "make install-script".

\echo Use "CREATE EXTENSION gpujoin" to load this file. \quit

-- A list of column names. Having a type of its own lets one call mix spellings.

CREATE TYPE gpujoin_columns;

CREATE FUNCTION gpujoin_columns_in(cstring) RETURNS gpujoin_columns
AS 'textin' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION gpujoin_columns_out(gpujoin_columns) RETURNS cstring
AS 'textout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION gpujoin_columns_recv(internal) RETURNS gpujoin_columns
AS 'textrecv' LANGUAGE internal STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION gpujoin_columns_send(gpujoin_columns) RETURNS bytea
AS 'textsend' LANGUAGE internal STABLE STRICT PARALLEL SAFE;

CREATE TYPE gpujoin_columns (
	INPUT = gpujoin_columns_in, OUTPUT = gpujoin_columns_out,
	RECEIVE = gpujoin_columns_recv, SEND = gpujoin_columns_send,
	LIKE = text
);

COMMENT ON TYPE gpujoin_columns IS 'column names: ''x, y'', ''{x,y}'' or ARRAY[''x'', ''y'']';

CREATE FUNCTION gpujoin_columns_from_name(name) RETURNS gpujoin_columns
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE CAST (text AS gpujoin_columns) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (varchar AS gpujoin_columns) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (name AS gpujoin_columns) WITH FUNCTION gpujoin_columns_from_name(name) AS IMPLICIT;
CREATE CAST (text[] AS gpujoin_columns) WITH INOUT AS IMPLICIT;
CREATE CAST (varchar[] AS gpujoin_columns) WITH INOUT AS IMPLICIT;
CREATE CAST (name[] AS gpujoin_columns) WITH INOUT AS IMPLICIT;

-- The aggregate through which the joins read a table. SQL cannot make its first argument.

CREATE TYPE gpujoin_read_order;

CREATE FUNCTION gpujoin_read_order_in(cstring) RETURNS gpujoin_read_order
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION gpujoin_read_order_out(gpujoin_read_order) RETURNS cstring
AS 'oidout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE gpujoin_read_order (
	INPUT = gpujoin_read_order_in, OUTPUT = gpujoin_read_order_out, LIKE = oid
);

CREATE FUNCTION gpujoin_read_row(internal, gpujoin_read_order, VARIADIC "any") RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL SAFE COST 10;

CREATE FUNCTION gpujoin_read_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL SAFE;

CREATE FUNCTION gpujoin_read_finish(internal) RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL SAFE;

CREATE FUNCTION gpujoin_read_restore(bytea, internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c STRICT PARALLEL SAFE;

CREATE AGGREGATE gpujoin_read(gpujoin_read_order, VARIADIC "any") (
	STYPE = internal, SFUNC = gpujoin_read_row, COMBINEFUNC = gpujoin_read_combine,
	SERIALFUNC = gpujoin_read_finish, DESERIALFUNC = gpujoin_read_restore,
	FINALFUNC = gpujoin_read_finish, FINALFUNC_MODIFY = READ_WRITE, PARALLEL = SAFE
);

-- The joins

CREATE FUNCTION gpujoin_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c STRICT PARALLEL SAFE;

CREATE FUNCTION eps_selfjoin(
	tbl regclass, cols gpujoin_columns, eps float8,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	both_directions boolean DEFAULT false,
	include_self boolean DEFAULT false,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1,
	id_type bigint DEFAULT NULL)
RETURNS TABLE (left_id bigint, right_id bigint, distance float8)
AS 'MODULE_PATHNAME', 'gpujoin_eps_selfjoin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_join(
	left_tbl regclass, left_cols gpujoin_columns,
	right_tbl regclass, right_cols gpujoin_columns, eps float8,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	left_id_col gpujoin_columns DEFAULT NULL,
	right_id_col gpujoin_columns DEFAULT NULL,
	left_group_by gpujoin_columns DEFAULT NULL,
	right_group_by gpujoin_columns DEFAULT NULL,
	exclude_same_id boolean DEFAULT false,
	on_invalid text DEFAULT 'error',
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1,
	id_type bigint DEFAULT NULL)
RETURNS TABLE (left_id bigint, right_id bigint, distance float8)
AS 'MODULE_PATHNAME', 'gpujoin_eps_join'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION knn_selfjoin(
	tbl regclass, cols gpujoin_columns, k bigint,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	max_distance float8 DEFAULT NULL,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1,
	id_type bigint DEFAULT NULL)
RETURNS TABLE (left_id bigint, right_id bigint, distance float8, rank bigint)
AS 'MODULE_PATHNAME', 'gpujoin_knn_selfjoin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION knn_join(
	left_tbl regclass, left_cols gpujoin_columns,
	right_tbl regclass, right_cols gpujoin_columns, k bigint,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	left_id_col gpujoin_columns DEFAULT NULL,
	right_id_col gpujoin_columns DEFAULT NULL,
	left_group_by gpujoin_columns DEFAULT NULL,
	right_group_by gpujoin_columns DEFAULT NULL,
	exclude_same_id boolean DEFAULT false,
	on_invalid text DEFAULT 'error',
	max_distance float8 DEFAULT NULL,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1,
	id_type bigint DEFAULT NULL)
RETURNS TABLE (left_id bigint, right_id bigint, distance float8, rank bigint)
AS 'MODULE_PATHNAME', 'gpujoin_knn_join'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_count(
	tbl regclass, cols gpujoin_columns, eps float8,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1,
	id_type bigint DEFAULT NULL)
RETURNS TABLE (id bigint, neighbors bigint)
AS 'MODULE_PATHNAME', 'gpujoin_eps_count'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_cluster(
	tbl regclass, cols gpujoin_columns, eps float8,
	min_points bigint DEFAULT 1,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	id_type bigint DEFAULT NULL)
RETURNS TABLE (id bigint, cluster_id bigint, is_core boolean)
AS 'MODULE_PATHNAME', 'gpujoin_eps_cluster'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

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

CREATE FUNCTION eps_selfjoin(
	tbl regclass, cols gpujoin_columns, eps float8, id_type uuid,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	both_directions boolean DEFAULT false,
	include_self boolean DEFAULT false,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id uuid, right_id uuid, distance float8)
AS 'MODULE_PATHNAME', 'gpujoin_eps_selfjoin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_join(
	left_tbl regclass, left_cols gpujoin_columns,
	right_tbl regclass, right_cols gpujoin_columns, eps float8, id_type uuid,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	left_id_col gpujoin_columns DEFAULT NULL,
	right_id_col gpujoin_columns DEFAULT NULL,
	left_group_by gpujoin_columns DEFAULT NULL,
	right_group_by gpujoin_columns DEFAULT NULL,
	exclude_same_id boolean DEFAULT false,
	on_invalid text DEFAULT 'error',
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id uuid, right_id uuid, distance float8)
AS 'MODULE_PATHNAME', 'gpujoin_eps_join'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION knn_selfjoin(
	tbl regclass, cols gpujoin_columns, k bigint, id_type uuid,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	max_distance float8 DEFAULT NULL,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id uuid, right_id uuid, distance float8, rank bigint)
AS 'MODULE_PATHNAME', 'gpujoin_knn_selfjoin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION knn_join(
	left_tbl regclass, left_cols gpujoin_columns,
	right_tbl regclass, right_cols gpujoin_columns, k bigint, id_type uuid,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	left_id_col gpujoin_columns DEFAULT NULL,
	right_id_col gpujoin_columns DEFAULT NULL,
	left_group_by gpujoin_columns DEFAULT NULL,
	right_group_by gpujoin_columns DEFAULT NULL,
	exclude_same_id boolean DEFAULT false,
	on_invalid text DEFAULT 'error',
	max_distance float8 DEFAULT NULL,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id uuid, right_id uuid, distance float8, rank bigint)
AS 'MODULE_PATHNAME', 'gpujoin_knn_join'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_count(
	tbl regclass, cols gpujoin_columns, eps float8, id_type uuid,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (id uuid, neighbors bigint)
AS 'MODULE_PATHNAME', 'gpujoin_eps_count'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_cluster(
	tbl regclass, cols gpujoin_columns, eps float8, id_type uuid,
	min_points bigint DEFAULT 1,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error')
RETURNS TABLE (id uuid, cluster_id uuid, is_core boolean)
AS 'MODULE_PATHNAME', 'gpujoin_eps_cluster'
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

CREATE FUNCTION eps_selfjoin(
	tbl regclass, cols gpujoin_columns, eps float8, id_type name,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	both_directions boolean DEFAULT false,
	include_self boolean DEFAULT false,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id text, right_id text, distance float8)
AS 'MODULE_PATHNAME', 'gpujoin_eps_selfjoin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_join(
	left_tbl regclass, left_cols gpujoin_columns,
	right_tbl regclass, right_cols gpujoin_columns, eps float8, id_type name,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	left_id_col gpujoin_columns DEFAULT NULL,
	right_id_col gpujoin_columns DEFAULT NULL,
	left_group_by gpujoin_columns DEFAULT NULL,
	right_group_by gpujoin_columns DEFAULT NULL,
	exclude_same_id boolean DEFAULT false,
	on_invalid text DEFAULT 'error',
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id text, right_id text, distance float8)
AS 'MODULE_PATHNAME', 'gpujoin_eps_join'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION knn_selfjoin(
	tbl regclass, cols gpujoin_columns, k bigint, id_type name,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	max_distance float8 DEFAULT NULL,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id text, right_id text, distance float8, rank bigint)
AS 'MODULE_PATHNAME', 'gpujoin_knn_selfjoin'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION knn_join(
	left_tbl regclass, left_cols gpujoin_columns,
	right_tbl regclass, right_cols gpujoin_columns, k bigint, id_type name,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	left_id_col gpujoin_columns DEFAULT NULL,
	right_id_col gpujoin_columns DEFAULT NULL,
	left_group_by gpujoin_columns DEFAULT NULL,
	right_group_by gpujoin_columns DEFAULT NULL,
	exclude_same_id boolean DEFAULT false,
	on_invalid text DEFAULT 'error',
	max_distance float8 DEFAULT NULL,
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (left_id text, right_id text, distance float8, rank bigint)
AS 'MODULE_PATHNAME', 'gpujoin_knn_join'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_count(
	tbl regclass, cols gpujoin_columns, eps float8, id_type name,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error',
	part bigint DEFAULT 0,
	parts bigint DEFAULT 1)
RETURNS TABLE (id text, neighbors bigint)
AS 'MODULE_PATHNAME', 'gpujoin_eps_count'
LANGUAGE c STABLE PARALLEL RESTRICTED SUPPORT gpujoin_support;

CREATE FUNCTION eps_cluster(
	tbl regclass, cols gpujoin_columns, eps float8, id_type name,
	min_points bigint DEFAULT 1,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error')
RETURNS TABLE (id text, cluster_id text, is_core boolean)
AS 'MODULE_PATHNAME', 'gpujoin_eps_cluster'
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

CREATE FUNCTION eps_suggest(
	tbl regclass, cols gpujoin_columns, neighbors float8,
	metric text DEFAULT NULL,
	id_col gpujoin_columns DEFAULT NULL,
	group_by gpujoin_columns DEFAULT NULL,
	on_invalid text DEFAULT 'error')
RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_eps_suggest'
LANGUAGE c STABLE PARALLEL RESTRICTED COST 100000 SUPPORT gpujoin_support;

-- The distance of two values.
--
-- Two literals of no stated type need an overload on a string type. It cannot be text: geometry
-- casts to text implicitly, which would make a call with two geometries ambiguous. Values that
-- are text go to the anynonarray form.

CREATE TYPE gpujoin_literal;

CREATE FUNCTION gpujoin_literal_in(cstring) RETURNS gpujoin_literal
AS 'textin' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION gpujoin_literal_out(gpujoin_literal) RETURNS cstring
AS 'textout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE gpujoin_literal (
	INPUT = gpujoin_literal_in, OUTPUT = gpujoin_literal_out, LIKE = text, CATEGORY = 'S'
);

CREATE FUNCTION gpujoin_distance(a float8[], b float8[], metric text DEFAULT NULL) RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_distance_arrays' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION gpujoin_distance(a anynonarray, b anynonarray, metric text DEFAULT NULL)
RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_distance_values' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;

CREATE FUNCTION gpujoin_distance(a gpujoin_literal, b gpujoin_literal, metric text DEFAULT NULL)
RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_distance_literals' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;

CREATE FUNCTION gpujoin_distance_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c STRICT PARALLEL SAFE;

CREATE FUNCTION gpujoin_distance(a anynonarray, b float8[], metric text DEFAULT NULL) RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_distance_mixed' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT gpujoin_distance_support;

CREATE FUNCTION gpujoin_distance(a float8[], b anynonarray, metric text DEFAULT NULL) RETURNS float8
AS 'MODULE_PATHNAME', 'gpujoin_distance_mixed' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT gpujoin_distance_support;

-- Devices

CREATE FUNCTION gpujoin_devices()
RETURNS TABLE (device text, name text, usable boolean, units integer, capability text,
	memory_bytes bigint, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL RESTRICTED ROWS 2;

CREATE VIEW gpujoin_devices AS SELECT * FROM gpujoin_devices();

GRANT SELECT ON gpujoin_devices TO PUBLIC;

-- Monitoring

CREATE FUNCTION gpujoin_activity()
RETURNS TABLE (pid integer, job bigint, kind text, started timestamptz, phase text, waiting text,
	device text, method text, fraction_done float8, build_rows bigint, probe_rows bigint,
	pairs bigint, memory_bytes bigint, device_memory_bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL RESTRICTED ROWS 10;

CREATE VIEW gpujoin_activity AS SELECT * FROM gpujoin_activity();

CREATE FUNCTION gpujoin_engine()
RETURNS TABLE (pid integer, joins integer, memory_bytes bigint, idle_bytes bigint,
	peak_bytes bigint, memory_limit bigint)
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL RESTRICTED ROWS 1;

CREATE VIEW gpujoin_engine AS SELECT * FROM gpujoin_engine();

GRANT SELECT ON gpujoin_activity, gpujoin_engine TO PUBLIC;

-- The index

CREATE FUNCTION gpujoin_index_handler(internal) RETURNS index_am_handler
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE ACCESS METHOD gpujoin TYPE INDEX HANDLER gpujoin_index_handler;
COMMENT ON ACCESS METHOD gpujoin IS 'exact searches by distance';

-- It takes any type, since pgvector may be installed later. A build refuses those without vectors.
CREATE OPERATOR CLASS gpujoin_ops DEFAULT FOR TYPE anyelement USING gpujoin AS STORAGE anyelement;

CREATE FUNCTION gpujoin_indexes()
RETURNS TABLE (index regclass, device text, memory_bytes bigint, device_memory_bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE c PARALLEL RESTRICTED ROWS 10;

CREATE VIEW gpujoin_indexes AS SELECT * FROM gpujoin_indexes();

GRANT SELECT ON gpujoin_indexes TO PUBLIC;

CREATE FUNCTION gpujoin_prewarm(index regclass) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c STRICT PARALLEL RESTRICTED;
