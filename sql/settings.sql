\pset format unaligned
\set query '$$ SELECT * FROM eps_selfjoin(''many'', ''x, y'', 5) $$'
SELECT count(*) FROM eps_selfjoin('few', 'x, y', 0);
SELECT name, context, boot_val, unit FROM pg_settings WHERE name LIKE 'gpujoin.%' ORDER BY name COLLATE "C";

SET gpujoin.method = grid;
SELECT scan_node(:query) ->> 'Method' AS method, * FROM compare(:query, 'TABLE many_within_5');
SET gpujoin.debug_disable = unicomp, SHORTC;
SELECT * FROM compare(:query, 'TABLE many_within_5');
RESET gpujoin.debug_disable;
SET gpujoin.method = directory;
SELECT scan_node(:query) ->> 'Method' AS method, * FROM compare(:query, 'TABLE many_within_5');
SET gpujoin.method = scan;
SELECT scan_node(:query) ->> 'Method' AS method, * FROM compare(:query, 'TABLE many_within_5');
RESET gpujoin.method;

SET gpujoin.batch_rows = 1;
SELECT scan_node($$ SELECT * FROM eps_selfjoin('few', 'x, y', 100) $$) ->> 'Batches' AS batches;
SET gpujoin.batch_rows = 97;
SELECT * FROM compare(:query, 'TABLE many_within_5');
RESET gpujoin.batch_rows;

SET gpujoin.device = cpu;
SET gpujoin.cpu_threads = 1;
SELECT scan_node(:query) ->> 'Device' AS device, * FROM compare(:query, 'TABLE many_within_5');
RESET gpujoin.cpu_threads;
RESET gpujoin.device;

-- The detail has figures that depend on the machine.
SET gpujoin.host_memory_limit = '1kB';
SELECT failure(:query) LIMIT 1;
RESET gpujoin.host_memory_limit;

SELECT failure('SET gpujoin.debug_disable = speed') LIMIT 1;
SELECT failure('SET gpujoin.devise = cpu') LIMIT 1;
