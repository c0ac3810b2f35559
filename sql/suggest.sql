\pset format unaligned
\pset null NULL
CREATE TEMP TABLE keyless AS SELECT x, y, tenant FROM many;

SELECT wanted, avg(neighbors) BETWEEN wanted * 0.7 AND wanted * 1.4 AS close
FROM unnest(ARRAY[5, 50]) wanted, eps_count('many', 'x, y', eps_suggest('keyless', 'x, y', wanted))
GROUP BY 1 ORDER BY 1;
SELECT avg(neighbors) BETWEEN 7 AND 14 AS close
FROM eps_count('many', 'x, y', (SELECT eps_suggest('keyless', 'x, y', 10, 'l1', group_by => 'tenant')),
	'l1', group_by => 'tenant');

-- Ids only name rows in errors, so they may repeat or be NULL.
CREATE TEMP TABLE loose (id int, v float8[]);
INSERT INTO loose VALUES (1, '{0}'), (1, '{2}'), (NULL, NULL);
SELECT eps_suggest('loose', 'v', 1);

-- Planning does not run it, or there would be a NOTICE.
EXPLAIN (COSTS OFF) SELECT * FROM eps_selfjoin('few', 'x', eps_suggest('loose', 'v', 1));

INSERT INTO loose VALUES (4, '{1,1}');
SELECT failure($$ SELECT eps_suggest('loose', 'v', 1) $$);
SELECT eps_suggest('loose', 'v', 1, on_invalid => 'skip');

-- Without a pair there is no answer.
SELECT eps_suggest('few', 'x, y', 1, group_by => 'id');

SELECT failure($$ SELECT eps_suggest('few', 'x, y', 0) $$);
SELECT failure($$ SELECT eps_suggest('few', 'x, y', NULL) $$);
