\ir forced.sql
CREATE TABLE users AS SELECT id, 'shop' AS site, 'user ' || id AS name FROM generate_series(1, 50) id;
CREATE TABLE visits AS SELECT n % 60 AS user_id, 'shop' AS site, '/' || n AS url FROM generate_series(1, 500) n;
ANALYZE users, visits;
