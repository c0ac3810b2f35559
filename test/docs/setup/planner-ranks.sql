CREATE TABLE shops (id int PRIMARY KEY, geom point);
