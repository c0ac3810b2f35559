"""Views, materialized views and SQL functions over every overload, as users would keep them."""

import itertools

from every_use import rows_of

SCHEMA = '"Geo ""joins"'
SETUP = f"""CREATE SCHEMA {SCHEMA}; ALTER EXTENSION gpujoin SET SCHEMA {SCHEMA}; CREATE SCHEMA app;
    SET search_path = app, {SCHEMA};
    CREATE TABLE "z Points" AS
    SELECT i * 7 AS key, md5(i::text)::uuid AS u, i % 7 AS "X, 1", i % 5 AS y, i % 2 AS g
    FROM generate_series(1, 40) i; ALTER TABLE "z Points" ADD PRIMARY KEY (key);
    CREATE MATERIALIZED VIEW z_copy AS SELECT key AS id, y FROM "z Points" """

TABLE = """'"z Points"'"""
COLUMNS = [
    """'"X, 1", Y'""",
    """'{"X, 1",y}'""",
    "ARRAY['X, 1', 'y']",
    "'X, 1'::name",
    "'y'::text",
    "'y'::varchar",
    "ARRAY['X, 1', 'y']::name[]",
    "ARRAY['X, 1', 'y']::varchar[]",
]
# By position, and by name in another order.
ARGUMENTS = {
    "eps_selfjoin": ("{0}, 1, group_by => 'g', both_directions => true", "eps => 1, {1}"),
    "eps_join": ("{0}, {0}, 1, exclude_same_id => true", "eps => 1, {2}"),
    "knn_selfjoin": ("{0}, 2, max_distance => 3", "k => 2, {1}"),
    "knn_join": ("{0}, {0}, 2, part => 1, parts => 2", "k => 2, {2}"),
    "eps_count": ("{0}, 1, metric => 'l1'", "eps => 1, {1}"),
    "eps_cluster": ("{0}, 1, min_points => 2", "eps => 1, {1}"),
    "eps_thin": ("{0}, 1, order_by => 'y DESC'", "eps => 1, {1}"),
}
IDS = [
    "",
    ", id_type => NULL::bigint",
    ", id_type => NULL::uuid, id_col => 'u'",
    ", id_type => NULL::text, id_col => ARRAY['g', 'key']",
]


def queries(db):
    """Of the functions that the installed version has."""
    installed = {name for (name,) in db.execute("SELECT proname FROM pg_proc")}
    spellings = itertools.cycle(COLUMNS[1:] + COLUMNS)
    for (function, forms), ids in itertools.product(ARGUMENTS.items(), IDS):
        for form in forms if function in installed else ():
            columns = next(spellings)
            one, left, right = (
                f"{side}cols => {columns}, {side}tbl => {TABLE}" for side in ("", "left_", "right_")
            )
            arguments = form.format(f"{TABLE}, {columns}", one, f"{right}, {left}")
            yield f"SELECT * FROM {function}({arguments}{ids})"
    yield f"SELECT eps_suggest({TABLE}, {COLUMNS[0]}, 3)"
    yield "SELECT * FROM eps_count('z_copy', 'y', (SELECT eps_suggest('z_copy', 'y', 9)))"
    yield "SELECT * FROM eps_count('z_copy', 'y', 1) WITH ORDINALITY"
    yield """SELECT gpujoin_distance('{1,2}', '[4,6]') AS literals,
             gpujoin_distance(ARRAY[1, 2], ARRAY[4, 6], 'l1') AS arrays,
             gpujoin_distance(b => point(1, 2), a => point(4, 6)) AS points,
             gpujoin_distance(B'01', B'11') AS bits"""
    if "gpujoin_distance_support" in installed:
        yield """SELECT gpujoin_distance(point(1, 2), ARRAY[4, 6]) AS point_first,
                 gpujoin_distance(ARRAY[4, 6], point(1, 2)) AS array_first"""
    yield "SELECT device FROM gpujoin_devices"


def create_objects(db):
    """Returns a query of each."""
    for i, query in enumerate(queries(db)):
        db.execute(
            f"""CREATE VIEW v{i} AS {query}; CREATE MATERIALIZED VIEW m{i} AS {query};
                CREATE FUNCTION f{i}() RETURNS SETOF v{i} STABLE BEGIN ATOMIC {query}; END"""
        )
        yield from (f"SELECT * FROM app.{name}" for name in (f"v{i}", f"m{i}", f"f{i}()"))


def contents(server, sources):
    with server.connect() as db:
        return {source: rows_of(db, source) for source in sources}
