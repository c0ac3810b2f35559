-- The plans on the pages are those of large tables. These settings give them to small ones.
LOAD 'gpujoin';
SET gpujoin.force = on;
SET max_parallel_workers_per_gather = 0;
