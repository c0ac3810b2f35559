\ir optional.sql
CREATE TABLE a (id int, v point);
CREATE TABLE b (LIKE a);
\if :has_postgis
CREATE TABLE trees (id int, r float8, geom geometry(Point));
CREATE TABLE official (id int, name text, geom geometry(Point));
CREATE TABLE mapped (LIKE official);
\endif
