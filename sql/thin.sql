\pset format unaligned

-- Row 3 is near row 2 alone, which is dropped, so it stays.
SELECT * FROM eps_thin('few', 'x, y', 5) ORDER BY 1;
SELECT * FROM eps_thin('few', 'x, y', 0) ORDER BY 1;

-- Row 2 is near two kept rows, and the first counts, even if it is further. Under DESC a NULL is first.
SELECT * FROM eps_thin('few', 'x, y', 5, order_by => 'tenant DESC, y') ORDER BY 1;
SELECT * FROM eps_thin('few', 'x, y', 5, order_by => 'Y asc') ORDER BY 1;
SELECT * FROM eps_thin('few', 'x, y', 5, order_by => ARRAY['tenant', 'x desc']) ORDER BY 1;

-- A row that matches nothing is kept, and one that is skipped is left out.
CREATE TABLE gaps (id int, x float8, tenant text, doc json);
INSERT INTO gaps VALUES (1, 0, 'a'), (2, 0, 'b'), (3, 0, 'a'), (4, NULL, 'a'), (5, 0, NULL), (6, 0, NULL),
	(NULL, 0, 'a');
SELECT * FROM eps_thin('gaps', 'x', 1, group_by => 'tenant', on_invalid => 'skip') ORDER BY 1;

-- No two kept rows are near, and each dropped row is near its kept row.
CREATE TEMP TABLE thinned AS SELECT * FROM eps_thin('many', 'x, y', 5, order_by => 'tenant DESC');
SELECT count(*) AS rows, count(*) FILTER (WHERE id = kept_id) AS kept FROM thinned;
SELECT count(*) AS near_and_kept FROM many_within_5
WHERE left_id IN (SELECT kept_id FROM thinned) AND right_id IN (SELECT kept_id FROM thinned);
SELECT count(*) AS far_and_dropped FROM thinned WHERE id <> kept_id
AND (least(id, kept_id), greatest(id, kept_id)) NOT IN (SELECT left_id, right_id FROM many_within_5);

-- Outside FROM, and with an id of several columns.
SELECT eps_thin('few', 'x, y', 5, order_by => 'y DESC', id_col => 'x, id', id_type => NULL::text) ORDER BY 1;

SELECT failure($$ SELECT eps_thin('few', 'x, y', 5, order_by => 'x NULLS FIRST') $$);
SELECT failure($$ SELECT eps_thin('few', 'x, y', 5, order_by => 'x DESC DESC') $$);
SELECT failure($$ SELECT eps_thin('few', 'x, y', 5, order_by => 'x,') $$);
SELECT failure($$ SELECT eps_thin('few', 'x, y', 5, order_by => 'desc') $$);
SELECT failure($$ SELECT eps_thin('gaps', 'x', 5, order_by => 'doc') $$);
SELECT failure($$ SELECT eps_thin('many', 'x, y', 5, order_by => 'x', id_col => 'tenant') $$);
SELECT failure($$ SELECT eps_thin('many', 'x, y', 5, id_col => 'tenant') $$);
SELECT failure($$ SELECT eps_thin('few', 'x, y', -1) $$);

DROP TABLE gaps;
