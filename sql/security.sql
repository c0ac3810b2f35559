\pset format unaligned
CREATE ROLE regress_gpujoin_user;
CREATE SCHEMA "Odd ""schema" AUTHORIZATION regress_gpujoin_user;
CREATE TABLE guarded AS TABLE few;
GRANT SELECT (id, x) ON guarded TO regress_gpujoin_user;

SET ROLE regress_gpujoin_user;
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('guarded', 'x, y', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('guarded', 'x', 1, group_by => 'tenant') $$);
SELECT * FROM eps_selfjoin('guarded', 'x', 0) ORDER BY 1;
SELECT count(*) > 0 AS lists_devices FROM gpujoin_devices;
SELECT failure('SET gpujoin.cpu_threads = 1');

-- Names are quoted, and nothing is found through search_path.
CREATE TABLE "Odd ""schema"."t; --" ("select" int PRIMARY KEY, "x) FROM few t --" float8, t float8);
INSERT INTO "Odd ""schema"."t; --" VALUES (1, 0, 0), (2, 3, 4);
SET search_path = '';
SELECT * FROM public.eps_selfjoin('"Odd ""schema"."t; --"', ARRAY['x) FROM few t --', 't'], 5);
RESET search_path;

-- The reading aggregate cannot be called by hand.
SELECT failure($$ SELECT gpujoin_read(NULL, 1, 2) $$);
SELECT failure($$ SELECT gpujoin_read('1', 1, 2) $$);

-- Row security hides rows from the join.
RESET ROLE;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON guarded USING (id <> 3);
SET ROLE regress_gpujoin_user;
SELECT * FROM eps_count('guarded', 'x', 0) ORDER BY 1;

-- The plan node checks EXECUTE as a call would.
RESET ROLE;
BEGIN;
REVOKE EXECUTE ON FUNCTION eps_count(regclass, gpujoin_columns, float8, text, gpujoin_columns,
	gpujoin_columns, text, bigint, bigint, bigint) FROM PUBLIC;
SELECT scan_node($$ SELECT * FROM eps_count('guarded', 'x', 0) $$) IS NOT NULL AS uses_node;
SET LOCAL ROLE regress_gpujoin_user;
SELECT failure($$ SELECT * FROM eps_count('guarded', 'x', 0) $$);
ROLLBACK;

-- A function that would win the aggregate's call is never run.
BEGIN;
CREATE FUNCTION gpujoin_read(gpujoin_read_order, text, int, float8) RETURNS bytea LANGUAGE sql RETURN NULL::bytea;
SELECT count(*) > 0 AS joins FROM eps_count('few', 'x', 0);
ROLLBACK;

-- The extension works from any schema.
BEGIN;
ALTER EXTENSION gpujoin SET SCHEMA "Odd ""schema";
SELECT * FROM "Odd ""schema".eps_selfjoin('few', 'x, y', 0);
ROLLBACK;

DROP OWNED BY regress_gpujoin_user;
DROP TABLE guarded;
DROP ROLE regress_gpujoin_user;
