\pset format unaligned
-- NULL equals nothing, so rows 4 and 5 do not meet.
SELECT * FROM eps_selfjoin('few', 'x, y', 100, group_by => 'tenant') ORDER BY 1, 2;

CREATE TYPE weekday AS ENUM ('0', '1', '2', '3', '4', '5', '6');
CREATE TEMP TABLE grouped AS
SELECT id, x, y, (-tenant)::int2 AS small, tenant::int8 << 40 AS large, date '1999-12-29' + tenant AS day,
	tenant::text::weekday AS weekday, 'tenant ' || tenant AS label, md5(tenant::text)::uuid AS u,
	round(tenant, id % 3) AS amount, tenant::float8 AS zero,
	tenant % 2 = 0 AS even, tenant / 2 AS half, ARRAY[tenant] AS list, repeat(tenant::text, 9000) AS long
FROM many;
UPDATE grouped SET zero = '-0' WHERE zero = 0 AND id % 2 = 0;
CREATE TEMP TABLE expected AS
SELECT left_id, right_id, distance FROM many_pairs WHERE left_id < right_id AND distance <= 5 AND same_tenant;

-- Equal is what the type says: 1.0 is 1.00, and -0 is 0.
SELECT key, c.*
FROM unnest(ARRAY['small', 'large', 'day', 'weekday', 'label', 'u', 'amount', 'zero', 'even, half', 'list', 'long']) key,
	compare(format($$ SELECT * FROM eps_selfjoin('grouped', 'x, y', 5, group_by => %L) $$, key), 'TABLE expected') c;

-- Ranked ids and ranked groups together
SELECT * FROM compare(
	$$ SELECT split_part(substr(left_id, 2), ',', 1)::bigint, split_part(substr(right_id, 2), ',', 1)::bigint, distance
		FROM eps_selfjoin('grouped', 'x, y', 5, id_type => NULL::text, id_col => 'id, u', group_by => 'label, even') $$,
	'TABLE expected');

-- Two tables compare as = would.
CREATE TEMP TABLE others AS
SELECT id, x, y, -tenant::int8 AS small, timestamp '1999-12-29' + tenant * interval '1 day' AS day,
	('tenant ' || tenant)::varchar COLLATE "C" AS label, tenant AS amount, tenant::text AS u
FROM many;
SELECT key, c.* FROM unnest(ARRAY['small', 'day', 'label', 'amount', 'small, label']) key,
	compare(format($$ SELECT * FROM eps_join('grouped', 'x, y', 'others', 'x, y', 5, group_by => %L)
		WHERE left_id < right_id $$, key), 'TABLE expected') c;
SELECT failure($$ SELECT * FROM eps_join('grouped', 'x, y', 'others', 'x, y', 5, group_by => 'u') $$);

-- A NULL in any column of a group
CREATE TEMP TABLE partly (id int, a text, b text, x int);
INSERT INTO partly VALUES (1, 'a', NULL, 0), (2, 'a', NULL, 0), (3, 'a', 'b', 0), (4, 'a', 'b', 0), (5, 'ab', '', 0);
SELECT * FROM eps_count('partly', 'x', 0, id_type => NULL::text, id_col => 'id, a', group_by => 'a, b') ORDER BY 1;

UPDATE partly SET a = repeat('a', 5000000) WHERE id = 5;
SELECT failure($$ SELECT * FROM eps_count('partly', 'x', 0, group_by => 'a') $$);

DROP TABLE grouped;
DROP TYPE weekday;
