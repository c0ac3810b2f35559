CREATE TABLE pings AS
SELECT id, id % 20 AS vehicle, timestamptz '2024-01-01 00:00+00' + id / 20 * interval '1 s' AS t,
       point(id * 7919 % 1009, id * 6007 % 997) AS p
FROM generate_series(1, 1000) id;
ANALYZE pings;
