-- Threshold joins in awkward company. test_queries.py says how to read this file.

-- declined: distance in WHERE above a left join on a key
-- reason: PostgreSQL offers no join that limits the distance.
-- before 16: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a LEFT JOIN b ON a.id = b.id + 40 WHERE coalesce(b.v, point(0, 0)) <-> a.v <= 1;

-- node: key in WHERE above a left join on a distance
SELECT a.id, b.id FROM a LEFT JOIN b ON a.v <-> b.v <= 0.4 WHERE a.tenant = coalesce(b.tenant, 2);

-- node: order in WHERE above a left join on a distance
SELECT a.id, b.id FROM a LEFT JOIN b ON a.v <-> b.v <= 0.4 WHERE a.id < coalesce(b.id, 50);

-- node: tighter distance in WHERE above a left join
SELECT a.id, b.id FROM a LEFT JOIN b ON a.v <-> b.v <= 1 WHERE coalesce(b.v, a.v) <-> a.v <= 0.3;

-- node: anti join written with IS NULL
SELECT a.id, b.id, b.tag FROM a LEFT JOIN b ON a.v <-> b.v <= 0.4 WHERE b.v IS NULL;

-- node: anti join with a filter above it
SELECT a.id FROM a LEFT JOIN b ON a.v <-> b.v <= 0.4 WHERE b.v IS NULL AND coalesce(b.id, 30) < a.id;

-- node: constants and expressions on the nullable side
SELECT a.id, b.* FROM a LEFT JOIN (SELECT id, v, 1 AS one, coalesce(tag, '?') FROM b) b ON a.v <-> b.v <= 0.4;

-- node: position computed below the nullable side
SELECT a.id, b.* FROM a LEFT JOIN (SELECT id, coalesce(v, point(0, 0)) AS v FROM b) b ON a.v <-> b.v <= 0.4;

-- node: join below the nullable side
SELECT c.id, j.* FROM a c LEFT JOIN
  (SELECT a.id, coalesce(a.tag, b.tag, '?'), a.v <-> b.v FROM a JOIN b ON a.v <-> b.v <= 0.4) j USING (id);

-- node: chain of left joins
SELECT a.id, b.id, c.id FROM a LEFT JOIN b ON a.v <-> b.v <= 0.4 LEFT JOIN a c ON b.v <-> c.v <= 0.3 AND c.id > b.id;

-- node: nested left joins
SELECT a.id, b.id, c.id FROM a LEFT JOIN (b LEFT JOIN a c ON b.v <-> c.v <= 0.3) ON a.v <-> b.v <= 0.4;

-- node: left join that may move past another
SELECT a.id, b.id, c.id FROM a LEFT JOIN b ON a.id = b.id + 30 LEFT JOIN a c ON b.v <-> c.v <= 0.4;

-- node: position that is not NULL for a NULL row
SELECT a.id, b.id, c.id FROM a LEFT JOIN b ON a.id = b.id + 30
  LEFT JOIN a c ON coalesce(b.v, point(0, 0)) <-> c.v <= 0.4;

-- node: right join
SELECT a.id, b.id FROM a RIGHT JOIN b ON a.v <-> b.v <= 0.4;

-- node: full join
SELECT a.id, b.id FROM a FULL JOIN b ON a.tenant = b.tenant AND a.v <-> b.v <= 0.4;

-- node: full join as an input
SELECT id, c.v::text FROM (a FULL JOIN b USING (id)) JOIN (SELECT v FROM b) c ON coalesce(a.v, b.v) <-> c.v <= 0.3;

-- node: IN with a distance
SELECT id FROM a WHERE tenant IN (SELECT tenant FROM b WHERE a.v <-> b.v <= 0.7);

-- node: NOT IN with a distance
SELECT id FROM a WHERE tenant NOT IN (SELECT tenant FROM b WHERE a.v <-> b.v <= 0.7);

-- node: semi join and anti join together
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE a.v <-> b.v <= 0.7)
  AND NOT EXISTS (SELECT FROM a c WHERE c.id < a.id AND a.v <-> c.v <= 0.3);

-- node: semi join on a band
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE a.v <-> b.v BETWEEN 0.3 AND 0.5);

-- node: semi join with the radius on the inner side
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE a.v <-> b.v < b.radius AND b.radius < 9);

-- node: anti join with a condition on the outer side
SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE a.v <-> b.v <= 0.7 AND a.tag = 'en');

-- node: inner side unique in the key
ALTER TABLE b ADD PRIMARY KEY (id);
SELECT a.id, b.id FROM a LEFT JOIN b ON a.id = b.id AND a.v <-> b.v <= 2;

-- node: key equal to a constant
SELECT a.id, b.id FROM a LEFT JOIN b ON a.tenant = b.tenant AND a.v <-> b.v <= 1 WHERE a.tenant = 2;

-- node: key shared by three tables
SELECT a.id, b.id, c.id FROM a, b, b c
WHERE a.tenant = b.tenant AND b.tenant = c.tenant AND a.v <-> b.v <= 0.7 AND a.v <-> c.v <= 0.5;

-- node: false condition that names no column
-- before 17: PostgreSQL offers no join that limits the distance.
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= 1 AND current_user = 'nobody';

-- node: false condition in the ON of a left join
SELECT a.id, b.id FROM a LEFT JOIN b ON a.v <-> b.v <= 1 AND (SELECT false);

-- node: false condition below a left join
-- before 16: PostgreSQL offers no join that limits the distance.
SELECT c.id, j.* FROM a c LEFT JOIN
  (SELECT a.id FROM a LEFT JOIN b ON a.v <-> b.v <= 1 WHERE now() < '2000-01-01') j USING (id);

-- node: subquery in the join condition
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= 0.7 AND (SELECT count(*) FROM b c WHERE c.id < a.id + b.id) % 2 = 0;

-- declined: subquery as the position
-- reason: no candidate join
SELECT a.id, b.id FROM a JOIN b ON (SELECT c.v FROM b c WHERE c.id = a.id) <-> b.v <= 0.5;

-- declined: subquery as the radius of each row
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= (SELECT c.id / 50.0 FROM b c WHERE c.id = a.id);

-- declined: volatile radius is drawn for every pair
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
CREATE SEQUENCE s;
SELECT count(*) FROM a JOIN b ON a.v <-> b.v <= 1e200 + nextval('s') UNION ALL SELECT currval('s');

-- declined: lateral reference from one input to the other
-- reason: One side of the join refers to the other.
SELECT a.id, b.id FROM a, LATERAL (SELECT * FROM b WHERE b.id > a.id OFFSET 0) b WHERE a.v <-> b.v <= 0.5;

-- declined: lateral reference in a pulled-up target list
-- reason: One side of the join refers to the other.
SELECT a.id, n.* FROM a LEFT JOIN LATERAL (SELECT b.id, a.id + 1, a.tag FROM b WHERE a.v <-> b.v <= 0.4) n ON true;

-- declined: lateral reference to a third table
-- reason: PostgreSQL offers no join that limits the distance.
SELECT x, j.* FROM generate_series(1, 3) x LEFT JOIN LATERAL
  (SELECT a.id, b.id, x + 1 FROM a JOIN b ON a.v <-> b.v <= x / 5.0) j ON true;

-- node: function of a third table as an input
SELECT x, g, b.id FROM generate_series(1, 3) x, generate_series(-x, x) g, b WHERE point(g, 0) <-> b.v <= 0.8;

-- node: inputs that an index could parameterize
CREATE INDEX ON a (id);
CREATE INDEX ON b (id);
SET LOCAL enable_seqscan = off;
SELECT x, a.id, b.id FROM generate_series(1, 70, 3) x LEFT JOIN (a JOIN b ON a.v <-> b.v <= 1) ON a.id = x AND b.id > x;

-- node: order of the outer input
CREATE INDEX ON a (id);
SET LOCAL enable_sort = off;
SELECT a.id FROM a LEFT JOIN b ON a.v <-> b.v <= 0.5 ORDER BY a.id;

-- node: below a merge join
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_nestloop = off;
SELECT a.id, b.id, c.id FROM b c LEFT JOIN (a JOIN b ON a.v <-> b.v <= 0.3) ON c.tenant = a.tenant;

-- node: inner side of a nested loop
SET LOCAL enable_material = off;
SELECT x, a.id, b.id FROM generate_series(1, 4) x LEFT JOIN (a JOIN b ON a.v <-> b.v <= 0.3) ON a.id % x = b.id % 2;

-- node: system columns and whole rows
SELECT a.ctid, b.ctid, b.tableoid::regclass, a, b FROM a LEFT JOIN b ON a.v <-> b.v <= 0.4;

-- node: dropped column and a default added later
ALTER TABLE b DROP tag, ADD late int DEFAULT 7;
SELECT a.id, b.*, b FROM a JOIN b ON a.v <-> b.v <= 0.4;

-- node: whole rows of a child table
CREATE TABLE child (extra int) INHERITS (b);
INSERT INTO child SELECT *, 1 FROM a;
SELECT a.id, b FROM a JOIN b ON a.v <-> b.v <= 0.4;

-- declined: a field of a subquery's record
-- reason: The query takes a field of a subquery's record. Cast that to a named type.
SELECT a.id, (b.r).f2 FROM a JOIN (SELECT v, ROW(id, tag) AS r FROM b OFFSET 0) b ON a.v <-> b.v <= 0.4;

-- node: records and arrays among the inner columns
SELECT a.id, b.* FROM a JOIN (SELECT v, ROW(id, tag), array_append('{1}', id) FROM b OFFSET 0) b ON a.v <-> b.v <= 0.4;

-- node: grouped and windowed
SELECT a.id, count(b.id), rank() OVER (ORDER BY count(b.id)) FROM a LEFT JOIN b ON a.v <-> b.v < 0.7 GROUP BY ROLLUP (a.id);

-- node: recursive query
WITH RECURSIVE reached AS (SELECT id, v[0] AS x, v[1] AS y FROM a WHERE id < 5
  UNION SELECT b.id, b.v[0], b.v[1] FROM reached JOIN b ON point(x, y) <-> b.v <= 0.8) TABLE reached;

-- node: loop in a function
CREATE FUNCTION near(r float8) RETURNS bigint LANGUAGE plpgsql AS
  'DECLARE n bigint = 0; p record; BEGIN FOR p IN SELECT a.id FROM a JOIN b ON a.v <-> b.v <= r LOOP n = n + p.id; END LOOP; RETURN n; END';
SELECT a.id, near(a.id / 50.0) FROM a JOIN b ON a.v <-> b.v <= 0.2;

-- node: UPDATE in a WITH clause
WITH changed AS (UPDATE b SET v = point(0, 0) RETURNING id, v) SELECT c.id, b.id FROM changed c JOIN b ON c.v <-> b.v <= 0.8;

-- declined: either of two conditions
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= 0.3 OR a.id = b.id;

-- declined: farther than
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v > 4 AND 1 - (a.v <-> b.v) < 0;

-- node: not farther than
SELECT a.id, b.id FROM a JOIN b ON NOT a.v <-> b.v > 0.7;

-- declined: not known to be farther
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v <= 0.3) IS NOT FALSE;

-- node: distance rounded to float4
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v)::float4 <= 0.7::float4 WHERE abs(a.v[0]) BETWEEN 0.1 AND 9 AND abs(b.v[0]) < 9;

-- declined: distance rounded to an integer
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v)::int <= 1 WHERE abs(a.v[0]) < 9 AND abs(b.v[0]) < 9;

-- node: radius of type float4
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= 1.4::float4;

-- node: distance lost in a subtraction
SELECT a.id, b.id FROM a JOIN b ON 1e16 - (a.v <-> b.v) >= 1e16;

-- node: distance lost in an addition
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v) + 1e16 <= 1e16;

-- declined: distance subtracted from infinity
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON 'Infinity' - (a.v <-> b.v) > 5;

-- node: distance subtracted twice
SELECT a.id, b.id FROM a JOIN b ON 1 - (2 - (a.v <-> b.v)) < -0.3;

-- declined: distance times a negative number
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v) * -2 < -7;

-- declined: distance times zero
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v) * 0 < 1;

-- node: distance in other units
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v) / 7 <= 0.1 WHERE a.v[0] <> 1e-300 AND b.v[0] <> 1e-300;

-- node: distance subtracted from a column
SELECT a.id, b.id FROM a JOIN b ON a.radius - (a.v <-> b.v) >= 0;

-- node: similarity above a column
SELECT a.id, b.id FROM a LEFT JOIN b ON 1 - (a.v <-> b.v) > a.radius;

-- node: radius from both sides
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= a.radius + b.radius;

-- node: a radius on each side
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= a.radius AND a.v <-> b.v < b.radius;

-- node: two different distances
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v <= 1 AND point(a.id, 0) <-> point(b.id, 0) <= 9;

-- declined: position from both sides
-- reason: no candidate join
SELECT a.id, b.id FROM a JOIN b ON point(a.id, b.id) <-> point(b.id, 7) <= 5;

-- declined: distance to a line
-- reason: no candidate join
SELECT a.id, b.id FROM a JOIN b ON point(a.id, 0) <-> lseg(point(b.id, 1), point(b.id + 5, 0)) <= 0.5;

-- declined: operator of the user's with a known name
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
CREATE FUNCTION point_distance(point, point) RETURNS float8 LANGUAGE plpgsql IMMUTABLE STRICT AS 'BEGIN RETURN abs($1[0] - $2[0]); END';
CREATE OPERATOR <-> (LEFTARG = point, RIGHTARG = point, FUNCTION = {schema}.point_distance);
CREATE OPERATOR <=> (LEFTARG = point, RIGHTARG = point, FUNCTION = {schema}.point_distance);
SELECT a.id, b.id FROM a JOIN b ON a.v OPERATOR({schema}.<->) b.v <= 0.1 AND a.v <=> b.v <= 0.1;

-- declined: comparison of the user's with a known name
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
CREATE OPERATOR < (LEFTARG = float8, RIGHTARG = float8, FUNCTION = float8gt);
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v) OPERATOR({schema}.<) 4::float8;

-- node: order of the user's with a known name
CREATE OPERATOR < (LEFTARG = int, RIGHTARG = int, FUNCTION = int4gt);
SELECT a.id, b.id FROM a JOIN b ON a.v <-> b.v < 0.7 AND a.id OPERATOR({schema}.<) b.id;

-- declined: position guarded by CASE
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON CASE WHEN a.id <> 5 THEN point(9 / (a.id - 5), 0) <-> b.v <= 1 END;

-- node vector: a dimension for each group
CREATE TABLE e AS SELECT id, id % 3 AS model, array_fill(id, ARRAY[2 + id % 3])::vector AS v FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON x.model = y.model AND x.v <-> y.v <= 12;

-- node vector: a dimension for each group named by text
CREATE TABLE e AS SELECT id, 'm' || id % 3 AS model, array_fill(id, ARRAY[2 + id % 3])::vector AS v FROM a;
SELECT x.id, y.id FROM e x LEFT JOIN e y ON x.model = y.model AND x.v <-> y.v <= 12 AND x.id <> y.id;

-- node vector: product above a threshold
CREATE TABLE e AS SELECT id, ARRAY[id % 7 - 3, id % 5 - 2]::vector AS v FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON (x.v <#> y.v) * -1 >= 6;

-- declined vector: inner_product is not negated
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
CREATE TABLE e AS SELECT id, ARRAY[id % 7 - 3, id % 5 - 2]::vector AS v FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON inner_product(x.v, y.v) <= -6;

-- declined vector: sparse vectors
-- reason: no candidate join
CREATE TABLE e AS SELECT id, ARRAY[id % 7, 0, id % 5]::vector::sparsevec AS v FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON x.v <-> y.v <= 1;

-- node vector: quantized vectors
CREATE TABLE e AS SELECT id, ARRAY[id % 7 - 3, id % 5 - 2, id % 2]::vector AS v FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON binary_quantize(x.v) <~> binary_quantize(y.v) < 1;

-- declined: bits joined by another operator
-- reason: no candidate join
SELECT a.id, b.id FROM a JOIN b ON bit_count(a.id::bit(9) & b.id::bit(9)) < 1;

-- node: bits against integers of each width
SELECT a.id, b.id FROM a JOIN b ON bit_count(a.id::bit(9) # b.id::bit(9)) < 2::int2 AND bit_count(a.id::bit(9) # b.id::bit(9)) <= a.tenant;

-- node: bits against a fraction
SELECT a.id, b.id FROM a JOIN b ON bit_count(a.id::bit(9) # b.id::bit(9)) < 1.5;

-- declined: bits as a similarity in integers
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON 1 - bit_count(a.id::bit(9) # b.id::bit(9)) / 3 > 0;

-- declined: metric from a column
-- reason: no candidate join
SELECT a.id, b.id FROM a JOIN b ON gpujoin_distance(a.v, b.v, CASE WHEN a.id < 30 THEN 'l1' ELSE 'linf' END) <= 0.7;

-- node postgis: an SRID for each group
CREATE TABLE e AS SELECT id, 3857 * (id % 2) AS srid, ST_SetSRID(ST_Point(id % 9, id % 4), 3857 * (id % 2)) AS g FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON x.srid = y.srid AND ST_DWithin(x.g, y.g, 1);

-- node postgis: mixed SRIDs
SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(ST_Point(a.id, 0, 3857), ST_Point(b.id + 500, 0, 4326), 1);

-- node postgis: negative tolerance
SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(ST_Point(a.id, 0), ST_Point(b.id, 0.5), -1);

-- node postgis: measures are not heights
SELECT a.id, b.id FROM a JOIN b ON ST_3DDWithin(ST_PointM(a.id, 0, a.id * 9), ST_PointZM(b.id, 0, 0.5, b.id), 1.2);

-- declined postgis: choice of spheroid from a column
-- reason: no candidate join
SELECT a.id, b.id FROM a JOIN b
  ON ST_DWithin(ST_Point(0, a.id / 9.0)::geography, ST_Point(0, b.id / 9.0)::geography, 12320, a.id < 30);

-- node postgis: another planet
INSERT INTO spatial_ref_sys (srid, proj4text) VALUES (900000 + pg_backend_pid() % 9999, '+proj=longlat +a=3396190 +b=3376200 +no_defs');
CREATE TABLE e AS SELECT id, ST_Point(0, id, 900000 + pg_backend_pid() % 9999)::geography AS g FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON ST_DWithin(x.g, y.g, 130000);

-- node postgis: another ellipsoid
SELECT a.id, b.id FROM a JOIN b ON ST_DistanceSpheroid(ST_Point(0, a.id), ST_Point(0, b.id), 'SPHEROID["small",1000,298]') < 40;

-- node postgis: half way round the Earth
SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(ST_Point(a.id / 50.0, 0)::geography, ST_Point(180, b.id / 90.0)::geography, 19950000);

-- node earthdistance: more than half way round the Earth
SELECT a.id, b.id FROM a JOIN b ON earth_distance(ll_to_earth(0, a.id * 5), ll_to_earth(0, b.id * 4)) <= 30000000;

-- node earthdistance: latitudes beyond the poles
SELECT a.id, b.id FROM a JOIN b ON earth_distance(ll_to_earth(a.id * 5, 0), ll_to_earth(b.id * 2, 540)) <= 400000;

-- node postgis: degrees have no default metric
SELECT a.id, b.id FROM a JOIN b ON gpujoin_distance(ST_Point(a.id, 0, 4326), ST_Point(b.id, 0.5, 4326)) <= 1;

-- node postgis: a projection has no great circles
SELECT a.id, b.id FROM a JOIN b ON gpujoin_distance(ST_Point(a.id, 0, 3857), ST_Point(b.id, 0.5, 3857), 'angular') <= 1;

-- node postgis: heights on some places
SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(ST_PointZ(a.id, 0, 9e5)::geography, ST_Point(b.id, 0.5)::geography, 6e4);

-- node postgis: heights count for gpujoin_distance
SELECT a.id, b.id FROM a JOIN b ON gpujoin_distance(ST_PointZ(a.id, 0, a.id % 3), ST_PointZ(b.id, 0, 0)) <= 1;

-- node postgis: empty and filled collections
CREATE TABLE e AS SELECT id, (ARRAY['POINT EMPTY', 'GEOMETRYCOLLECTION(POINT EMPTY)', 'POLYGON EMPTY', 'POINT(0 0)', 'MULTIPOINT(EMPTY, 1 0)'])[1 + id % 5]::geometry AS g FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON ST_DWithin(x.g, y.g, 'Infinity') UNION ALL
SELECT x.id, y.id FROM e x JOIN e y ON x.g <-> y.g <= 'Infinity';

-- node postgis: tolerance that is not a number
SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(ST_Point(a.id, 0), ST_Point(b.id, 0.5), abs(a.radius)) UNION ALL
SELECT a.id, b.id FROM a JOIN b ON ST_DWithin(ST_Point(a.id, 0)::geography, ST_Point(b.id, 0)::geography, b.radius);

-- node: bit strings of different lengths
SELECT a.id, b.id FROM a JOIN b ON bit_count(repeat('1', 9 + a.id / 69)::varbit # repeat('0', 9 + 0 * b.id)::varbit) < 1;

-- declined: unknown metric
-- reason: no candidate join
SELECT a.id, b.id FROM a JOIN b ON gpujoin_distance(a.v, b.v, 'nearness') <= 1;

-- node: arrays of different types
SELECT a.id, b.id FROM a JOIN b ON gpujoin_distance(ARRAY[a.id / 10.0]::float4[], ARRAY[b.id / 10.0]) <= 0.1;

-- node: distance as a decimal
SELECT a.id, b.id FROM a JOIN b ON (a.v <-> b.v)::numeric <= 0.7;

-- node: distance as a decimal with one place
SELECT a.id, b.id FROM a JOIN b ON (point(a.id / 99.0, 0) <-> point(b.id / 99.0, 0))::numeric(9, 1) <= 0.1;

-- declined: radius at which the arithmetic overflows
-- reason: No condition of the join limits its distance by a constant or by a value of one side.
SELECT a.id, b.id FROM a JOIN b ON (point(a.id, 0) <-> point(b.id, 0)) * 1e300 <= 1e301 AND (point(a.id, 0) <-> point(b.id, 0)) - 1e308 <= 1e308::float8;

-- node earthdistance: points in miles
SELECT a.id, b.id FROM a JOIN b ON point(a.id, 60) <@> point(b.id, 60) <= 70;

-- node: distances that overflow
CREATE TABLE e AS SELECT id, ARRAY[(id % 5 - 2) * 8e307, (id % 3 - 1) * 1e308]::float8[] AS v, radius FROM a;
SELECT x.id, y.id FROM e x JOIN e y ON gpujoin_distance(x.v, y.v, 'inner_product') < x.radius UNION ALL
SELECT x.id, y.id FROM e x JOIN e y ON gpujoin_distance(x.v, y.v, 'l1') < 'Infinity' UNION ALL
SELECT x.id, y.id FROM e x JOIN e y ON -gpujoin_distance(x.v, y.v) >= '-Infinity';
