\pset format unaligned
CREATE VIEW filtered AS SELECT id, x, y FROM few WHERE id <> 2;
SELECT * FROM eps_selfjoin('filtered', 'x, y', 6) ORDER BY 1, 2;

CREATE MATERIALIZED VIEW stored AS TABLE many;
CREATE TABLE parted (LIKE many, PRIMARY KEY (id)) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (400);
CREATE TABLE parted_high (y float8, gone int, tenant int, x float8, id int NOT NULL);
ALTER TABLE parted_high DROP gone;
ALTER TABLE parted ATTACH PARTITION parted_high DEFAULT;
INSERT INTO parted TABLE many;
CREATE VIEW united AS TABLE parted_low UNION ALL SELECT id, x, y, tenant FROM parted_high;
CREATE TEMP TABLE passing AS TABLE many;

-- A view can hold another join.
CREATE VIEW nested AS SELECT m.* FROM many m JOIN eps_count('many', 'x, y', 1) c USING (id);

SELECT tbl, c.* FROM unnest(ARRAY['stored', 'parted', 'united', 'passing', 'nested']) tbl,
	compare(format($$ SELECT * FROM eps_selfjoin(%L, 'x, y', 5) $$, tbl), 'TABLE many_within_5') c;

-- A view keeps its call in a form that can be restored.
CREATE VIEW saved AS
SELECT * FROM eps_selfjoin('few', ARRAY['x', 'y'], 1, id_type => NULL::text, id_col => 'id'::name, group_by => 'x');
SELECT * FROM compare(rtrim(pg_get_viewdef('saved'), ';'), 'TABLE saved');

-- The statement's snapshot: neither its own changes nor later ones are seen.
CREATE TEMP TABLE growing AS TABLE few;
INSERT INTO growing SELECT 10 * g + id, 0, 0 FROM generate_series(1, 2) g, eps_count('growing', 'x, y', g);
SELECT count(*) FROM growing;
BEGIN;
DECLARE earlier CURSOR FOR SELECT count(*) FROM eps_count('growing', 'x, y', 1);
DELETE FROM growing;
FETCH earlier;
COMMIT;

BEGIN READ ONLY;
SELECT * FROM eps_selfjoin('few', 'x, y', 0);
COMMIT;

DROP VIEW filtered, united, nested, saved;
DROP MATERIALIZED VIEW stored;
DROP TABLE parted;
