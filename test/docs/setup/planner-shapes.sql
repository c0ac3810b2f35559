\ir optional.sql
\ir forced.sql
\if :has_postgis
CREATE TABLE districts AS
SELECT id::text AS name, ST_MakeEnvelope(id, 0, id + 1, 9) AS area FROM generate_series(1, 9) id;
CREATE TABLE pickups AS
SELECT id, ST_Point(id % 97 / 10.0, id % 89 / 10.0) AS place FROM generate_series(1, 1000) id;
ANALYZE districts, pickups;
\endif
