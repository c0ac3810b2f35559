\pset format unaligned
-- Each value has three chunks, and a coordinate in the first and in the last.
CREATE FUNCTION pg_temp.stretch(x float8, y float8) RETURNS float8[] LANGUAGE sql
RETURN x || array_fill(0.5::float8, ARRAY[600]) || y;
\set check 'SELECT * FROM compare($$ SELECT * FROM eps_selfjoin(''toasted'', ''v'', 5) $$, ''TABLE many_within_5'')'

CREATE TABLE toasted (id int, v float8[], other float8[]) PARTITION BY RANGE (id);
ALTER TABLE toasted ALTER v SET STORAGE EXTERNAL, ALTER other SET STORAGE EXTERNAL;
CREATE TABLE toasted_low PARTITION OF toasted FOR VALUES FROM (0) TO (500);
CREATE TABLE toasted_high PARTITION OF toasted DEFAULT;

-- Values in the order of their rows, with another column's between them
INSERT INTO toasted SELECT id, pg_temp.stretch(x, y), pg_temp.stretch(id, id) FROM many;
:check;

-- Rows that have moved away from their values, dead values, and values newer than their neighbours
UPDATE toasted SET id = id WHERE id % 3 = 0;
BEGIN;
UPDATE toasted SET v = other WHERE id % 5 = 0;
ROLLBACK;
UPDATE toasted SET v = v || 0.5::float8 WHERE id % 7 = 0;
UPDATE toasted SET v = v[1:602] WHERE id % 7 = 0;
:check;

-- Backwards, from one TOAST table to the other, and each value twice
CREATE TEMP VIEW shuffled AS SELECT id * 2 + copy AS id, v FROM toasted, generate_series(0, 1) copy ORDER BY toasted.id % 10, 1 DESC;
SELECT * FROM compare(
	$$ SELECT DISTINCT left_id / 2, right_id / 2, distance FROM eps_selfjoin('shuffled', 'v', 5) WHERE left_id / 2 <> right_id / 2 $$,
	'TABLE many_within_5');

-- Out of line and compressed as well
CREATE TEMP TABLE squeezed AS
SELECT id, x || ARRAY(SELECT sqrt(i % 400) FROM generate_series(1, 4000) i) || y || array_fill(0::float8, ARRAY[4000]) AS v FROM few;
SELECT pg_column_compression(v) IS NOT NULL AS compressed, pg_column_size(v) > 2100 AS out_of_line FROM squeezed LIMIT 1;
SELECT * FROM eps_selfjoin('squeezed', 'v', 5) ORDER BY 1, 2;

DROP VIEW shuffled;
DROP TABLE toasted;
