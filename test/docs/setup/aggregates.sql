\ir optional.sql
\ir forced.sql
RESET max_parallel_workers_per_gather;
SET parallel_setup_cost = 0;
CREATE TABLE places WITH (parallel_workers = 2) AS
SELECT point(n % 100, n / 100) AS p FROM generate_series(1, 10000) n;
ANALYZE places;
\if :has_postgis
CREATE TABLE shops (id int PRIMARY KEY, name text, place geography(Point));
INSERT INTO shops SELECT id, 'shop ' || id, ST_MakePoint(id / 100.0, 50) FROM generate_series(1, 10) id;
CREATE TABLE customers AS SELECT id, place FROM shops;
\endif
