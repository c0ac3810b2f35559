\ir optional.sql
CREATE TABLE places AS SELECT id, id % 40 / 1000.0 AS lon, 50.0 AS lat FROM generate_series(1, 50) id;
CREATE TABLE readings AS SELECT id, ARRAY[sin(id), cos(id)] AS features FROM generate_series(1, 50) id;
CREATE TABLE documents AS
SELECT md5(id::text)::uuid AS id, id % 3 AS tenant, features AS embedding FROM readings;
\if :has_postgis
ALTER TABLE places ADD geog geography(Point);
UPDATE places SET geog = ST_MakePoint(lon, lat);
CREATE VIEW customers AS TABLE places;
CREATE VIEW stores AS SELECT * FROM places WHERE id % 10 = 0;
CREATE VIEW new_places AS SELECT * FROM places WHERE id > 45;
\endif
