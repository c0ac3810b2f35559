\pset format unaligned
\pset tuples_only on
LOAD 'gpujoin';
SET gpujoin.enable_hash_join = on;
SET gpujoin.force = on;

\set grouped 'SELECT a.tenant, count(*), sum(b.id), avg(b.id), max(a.id) FROM few a LEFT JOIN many b ON a.id = b.tenant + 3 GROUP BY 1 HAVING count(*) > 1'
EXPLAIN (COSTS OFF) :grouped;
:grouped ORDER BY 1;
SET parallel_setup_cost = 0;
EXPLAIN (COSTS OFF) SELECT min(a.r) FROM spots a WHERE EXISTS (SELECT FROM spots b WHERE a.id = b.r);
RESET parallel_setup_cost;

-- Only the last two of these are fused.
SELECT what, how, plan_node('GpuHashJoin', format('SELECT %s FROM spots a %s', what, how), 'VERBOSE') ? 'Fused Aggregates'
FROM (VALUES
	('count(*)', 'JOIN spots b USING (tag)'), ('count(*)', 'JOIN spots b ON a.r = b.r AND a.id < b.id'),
	('count(*)', 'LEFT JOIN spots b USING (r) WHERE b.tag IS NULL'),
	('count(b.id)', 'LEFT JOIN spots b ON a.r = b.r WHERE b.r IS NULL'),
	('sum(a.id / b.r)', 'JOIN spots b USING (id)'), ('sum(b.x)', 'JOIN many b USING (id)'),
	('count(DISTINCT b.r)', 'JOIN spots b USING (id)'), ('sum(b.r ORDER BY a.r)', 'JOIN spots b USING (id)'),
	('count(*)', 'JOIN spots b USING (id) GROUP BY b.tag'), ('count(*)', 'JOIN spots b USING (id) GROUP BY CUBE (b.r)'),
	('count(*)', 'JOIN many b USING (id) GROUP BY a.r, a.tenant, b.x, b.y, b.tenant'),
	('avg(a.r), min(a.r), max(a.r), avg(b.r), min(b.r), max(b.r), avg(a.id), min(a.id), max(a.id), count(*)', 'JOIN spots b USING (tenant)'),
	('avg(a.r), min(a.r), max(a.r), avg(b.r), min(b.r), max(b.r), avg(a.id), min(a.id), max(a.id), sum(a.r)', 'JOIN spots b USING (tenant)'),
	('count(b.tag)', 'JOIN spots b USING (id, r) GROUP BY a.r + b.tenant')) queries (what, how);

-- Without a GPU, only force takes it.
RESET gpujoin.force;
SET gpujoin.device = cpu;
SELECT plan_node('GpuHashJoin', :'grouped', 'VERBOSE') IS NULL;
