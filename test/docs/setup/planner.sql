\ir optional.sql
\ir forced.sql
\if :has_vector
CREATE TABLE items AS
SELECT id, id % 3 AS tenant, ARRAY[sin(id), cos(id), 1]::vector(3) AS embedding
FROM generate_series(1, 200) id;
ANALYZE items;
\endif
