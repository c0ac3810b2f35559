CREATE EXTENSION gpujoin;

-- Whatever else the machine has, its CPU can always run a join.
SELECT device, usable, units > 0 AS has_threads, memory_bytes > 0 AS has_memory, reason
FROM gpujoin_devices WHERE device = 'cpu';
