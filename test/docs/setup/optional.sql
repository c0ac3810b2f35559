-- Creates pgvector and PostGIS where they are installed, and says so in :has_vector and :has_postgis.
SELECT bool_or(name = 'vector') AS has_vector, bool_or(name = 'postgis') AS has_postgis
FROM pg_available_extensions \gset
\if :has_vector
CREATE EXTENSION vector;
\endif
\if :has_postgis
CREATE EXTENSION postgis;
\endif
