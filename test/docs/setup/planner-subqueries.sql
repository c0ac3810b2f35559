\ir optional.sql
\if :has_postgis
CREATE TABLE homes (id int, g geometry(Point));
CREATE TABLE shops (name text, g geometry(Point));
\endif
