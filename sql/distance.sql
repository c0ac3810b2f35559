\pset format unaligned
\pset null NULL
SELECT metric, gpujoin_distance(ARRAY[1, 2], ARRAY[4, 6], metric)
FROM unnest(ARRAY[NULL, 'l2', 'EUCLIDEAN', 'manhattan', 'linf', 'cosine', 'inner_product', 'haversine', 'angular']) metric;

SELECT gpujoin_distance(1, 4), gpujoin_distance(0.5, 2.25), gpujoin_distance(point(1, 2), '(4,6)'),
	gpujoin_distance('{1,2}'::float4[], '{4,6}'::numeric[]), gpujoin_distance(B'10110', B'00111');
SELECT gpujoin_distance('{1,2}', ' [4, 6] '), gpujoin_distance('(1,2)'::text, '4,6', 'l1'),
	gpujoin_distance('0110', '1111', 'hamming');

-- An array beside another type
SELECT gpujoin_distance(point(1, 2), ARRAY[4, 6]), gpujoin_distance('{4,6}'::real[], point(1, 2), 'l1'),
	gpujoin_distance(NULL::point, ARRAY[1, 2]), gpujoin_distance(point(1, 2), '(4,6)');
SELECT failure($$ SELECT gpujoin_distance(B'1', ARRAY[1]) $$);

-- NULL where a join would match nothing
SELECT gpujoin_distance(NULL, point(0, 0)), gpujoin_distance('{NaN}', '{1}'), gpujoin_distance('{}', '{1}'),
	gpujoin_distance('{0,0}', '{1,1}', 'cosine');

-- It is the joins' distance, bit for bit.
CREATE TEMP TABLE irrational AS
SELECT id, ARRAY[sqrt(x) * 17, ln(y + 1) * 19] AS v FROM many WHERE id <= 100;
SELECT metric, c.* FROM unnest(ARRAY['l2', 'l1', 'linf', 'cosine', 'inner_product', 'haversine', 'angular']) metric,
	compare(format($$ SELECT * FROM eps_selfjoin('irrational', 'v', 'Infinity', %L) $$, metric),
		format($$ SELECT a.id, b.id, gpujoin_distance(a.v, b.v, %L) FROM irrational a, irrational b
			WHERE a.id < b.id $$, metric)) c;

SELECT failure($$ SELECT gpujoin_distance('{1,2}', '{1}') $$);
SELECT failure($$ SELECT gpujoin_distance('{1,2,3}', '{1,2,3}', 'haversine') $$);
SELECT failure($$ SELECT gpujoin_distance('{1,2}', '{1,91}', 'haversine') $$);
SELECT failure($$ SELECT gpujoin_distance('{{1}}'::float8[], '{1}') $$);
SELECT failure($$ SELECT gpujoin_distance('{1,east}', '{1,2}') $$);
SELECT failure($$ SELECT gpujoin_distance(true, false) $$);
SELECT failure($$ SELECT gpujoin_distance(B'1', B'0', 'l1') $$);
