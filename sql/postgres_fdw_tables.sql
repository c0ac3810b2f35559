\pset format unaligned
CREATE EXTENSION postgres_fdw;

-- This same database as a remote one. Declaring gpujoin there must not move the reading to it.
SELECT format($$ CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw
	OPTIONS (host %L, port %L, dbname %L, extensions 'gpujoin') $$, :'HOST', :'PORT', :'DBNAME') AS server \gset
:server;
CREATE USER MAPPING FOR CURRENT_USER SERVER loopback OPTIONS (user :'USER');
CREATE FOREIGN TABLE remote (id int, x float8, y float8) SERVER loopback OPTIONS (table_name 'many');

SELECT * FROM compare($$ SELECT * FROM eps_selfjoin('remote', 'x, y', 5) $$, 'TABLE many_within_5');

SET client_min_messages = warning;
DROP EXTENSION postgres_fdw CASCADE;
