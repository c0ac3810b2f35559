-- GpuKnnJoin on pgvector's operators, which round in float32.
CREATE EXTENSION vector;
LOAD 'gpujoin';

-- Thirds make distances that are equal in float32 and not in float64, and the other way round.
CREATE TABLE embeddings (id int PRIMARY KEY, e vector(3));
INSERT INTO embeddings SELECT i, ARRAY[i % 5 - 2, i % 7 / 3.0, 1000 + i % 11 / 3.0] FROM generate_series(1, 200) i;
INSERT INTO embeddings VALUES (201, '[0,0,0]'), (202, '[0,0,0]'), (203, NULL), (204, '[1e30,0,0]');
ANALYZE embeddings;

SELECT tail, knn_verdict('SELECT a.id AS a, n.id FROM embeddings a,
	LATERAL (SELECT id FROM embeddings b ' || tail || ', id LIMIT 5) n') FROM (VALUES
	('ORDER BY a.e <-> b.e'),
	('ORDER BY a.e <+> b.e'),
	('ORDER BY a.e <#> b.e'),
	('ORDER BY a.e <=> b.e'),
	('ORDER BY inner_product(a.e, b.e) DESC'),
	('ORDER BY 1 - (a.e <=> b.e) DESC'),
	('WHERE 1 - (a.e <=> b.e) > 0.9999999 ORDER BY a.e <=> b.e'),
	('WHERE a.e <-> b.e < 0.4 ORDER BY a.e <=> b.e'),
	('ORDER BY binary_quantize(a.e) <~> binary_quantize(b.e)')) v (tail);

-- A plan with an approximate index is kept, although the exact join would be taken without it.
CREATE TABLE indexed_embeddings AS
SELECT i AS id, ARRAY[sin(i), cos(i * 3), sin(i * 7)]::vector(3) AS e FROM generate_series(1, 3000) i;
CREATE INDEX ON indexed_embeddings USING hnsw (e vector_l2_ops) WITH (m = 4, ef_construction = 8);
ANALYZE indexed_embeddings;
CREATE VIEW indexed_neighbors AS SELECT n.id FROM indexed_embeddings a,
	LATERAL (SELECT id FROM indexed_embeddings b ORDER BY b.e <-> a.e LIMIT 5) n;
SET gpujoin.explain_choice = on;
SELECT knn_node('TABLE indexed_neighbors', 'COSTS OFF') IS NOT NULL AS taken;
RESET gpujoin.explain_choice;
SET enable_indexscan = off;
SELECT knn_node('TABLE indexed_neighbors', 'COSTS OFF') IS NOT NULL AS taken;

DROP VIEW indexed_neighbors;
DROP TABLE embeddings, indexed_embeddings;
DROP EXTENSION vector;
