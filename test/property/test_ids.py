"""Ids that are not integers keep their type's order, in one process and in parallel workers."""

import numpy as np
import pytest

from harness import explain
from harness.libpq import SqlError

ROWS = 3000
MANY = 150_000  # so that the engine sorts them
ICU = 'COLLATE "und-x-icu"'
MIXED = "encode(decode(md5(i::text), 'hex'), 'base64')"
ACCENTS = "translate(left(md5(i::text), 3), '0123456789', 'éÉeEß ñ-_中') || i"

# Each is distinct for every i.
KEYS = {
    "uuid": "md5(i::text)::uuid",
    "uuid with one half": "lpad(to_hex(i * 7919), 32, 'f')::uuid",
    "hex": "md5(i::text)",
    "prefixes of each other": "CASE WHEN i > 1 THEN repeat(chr(97 + i % 3), i / 3 + 1) ELSE '' END",
    "long prefix": "repeat('https://example.com/', 20) || md5(i::text)",
    "one long and toasted": "repeat(md5(i::text), CASE WHEN i = 7 THEN 100000 ELSE 1 END)",
    "accents": ACCENTS,
    "icu, mixed case": f"{MIXED} {ICU}",
    "icu, accents": f"({ACCENTS}) {ICU}",
    "icu, case alone": f"(CASE i % 2 WHEN 0 THEN 'doc' ELSE 'DOC' END || i / 2) {ICU}",
    "icu, numbers": "('n' || i * 7919 % 10007) COLLATE numbers",
    "varchar": f"{MIXED}::varchar(30)",
    "char": "(i || repeat(chr(9), i % 2))::char(9)",
    "bytea": "int4send(i * 7919) || substr('\\x0000'::bytea, 1, i % 3)",
    "numeric": "(i * 7919 % 10007 - 5000) / 8.0",
    "float": "sin(i)",
    "date": "date '2000-01-01' + i * 7919 % 10007 - 5000",
}


def create(db, key, rows=ROWS):
    """Three rows are at each place, so that ids break every tie."""
    if "COLLATE" in key:
        if not db.execute("SELECT FROM pg_collation WHERE collname = 'und-x-icu'"):
            pytest.skip("icu")
        db.execute("CREATE COLLATION numbers (provider = icu, locale = 'und-u-kn')")
    db.execute(
        f"""SET gpujoin.enable_distance_join = off;
            CREATE TABLE t AS SELECT {key} AS id, i % {rows // 3} AS x, i % 2 AS g
            FROM generate_series(1, {rows}) i ORDER BY md5((-i)::text)"""
    )


def rows_of(joins, query, workers):
    if workers:
        joins.favour_workers("t")
        joins.db.execute("SET parallel_leader_participation = off; SET gpujoin.batch_rows = 100")
    joins.db.set("max_parallel_workers_per_gather", 2 if workers else 0)
    assert explain.join_node(joins.plan(query))["Parallel Aware"] == workers, query
    return sorted(joins.db.execute(query))


@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
@pytest.mark.parametrize("name", KEYS)
def test_ids_order_pairs_ties_and_clusters(joins, name, workers):
    db, kind = joins.db, "uuid" if "uuid" in name else "text"
    create(db, KEYS[name])
    typed = f"id_type => NULL::{kind}"
    ids = f"SELECT a.id::{kind}, b.id::{kind} FROM t a"
    first = "JOIN LATERAL (SELECT id FROM t WHERE x = a.x {} ORDER BY id LIMIT 1) b ON true"
    db.execute("CREATE INDEX ON t (x); ANALYZE t")
    queries = {
        f"SELECT left_id, right_id FROM eps_selfjoin('t', 'x', 1, {typed})": (
            f"{ids} JOIN t b ON b.x BETWEEN a.x - 1 AND a.x + 1 AND a.id < b.id"
        ),
        f"SELECT left_id, right_id FROM knn_selfjoin('t', 'x', 1, {typed})": (
            f"{ids} {first.format('AND id <> a.id')}"
        ),
        f"SELECT id, cluster_id FROM eps_cluster('t', 'x', 0, {typed})": (
            f"{ids} {first.format('')}"
        ),
    }
    expected = [sorted(db.execute(plain)) for plain in queries.values()]
    for query, rows in zip(queries, expected, strict=True):
        assert rows_of(joins, query, workers) == rows, query


@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
@pytest.mark.parametrize(
    ("options", "left", "right", "condition"),
    [
        ("", "a.id", "b.id", "true"),
        (", exclude_same_id => true", "a.id", "b.id", "a.id <> b.id"),
        (", left_id_col => 'n'", "a.n", "b.id", "true"),
        (", id_col => 'g, id', group_by => 'g, x'", "(a.g, a.id)", "(b.g, b.id)", "a.g = b.g"),
    ],
)
def test_two_tables(joins, options, left, right, condition, workers):
    """Each table lacks some of the other's ids, and prints those that they share differently."""
    create(joins.db, "i / 4.0")
    joins.db.execute(
        """CREATE TABLE u AS SELECT (id + 100)::numeric(9, 3) AS id, (x + 400) % 1000 AS x, g,
                                    (id * 4)::int AS n FROM t; ANALYZE u"""
    )
    expected = joins.db.execute(
        f"SELECT {left}::text, {right}::text FROM u a JOIN t b ON a.x = b.x AND {condition}"
    )
    source = f"eps_join('u', 'x', 't', 'x', 0, id_type => NULL::text{options})"
    assert rows_of(joins, f"SELECT left_id, right_id FROM {source}", workers) == sorted(expected)


LARGE_KEYS = {
    **{name: KEYS[name] for name in KEYS if "uuid" in name or "icu, " in name},
    "icu, numbers": "('n' || i) COLLATE numbers",
    "varchar": KEYS["varchar"],
    "uneven": "CASE WHEN i > 1 THEN repeat(md5(i::text), 1 + 99 * (i % 1000 / 999)) ELSE '' END",
    "two long ranges": "chr(97 + i % 2) || repeat('/', 30) || i",
    "short ranges": "i % 1000 || repeat('/', 30) || i",
    "ever longer prefixes": "repeat('twelve bytes.', least(i, 30)) || i",
}


@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
@pytest.mark.parametrize("name", LARGE_KEYS)
def test_a_large_table_is_in_the_order_of_its_ids(joins, name, workers):
    """Each row lies between the one before it and the one after it, by ORDER BY."""
    kind = "uuid" if "uuid" in name else "text"
    create(joins.db, LARGE_KEYS[name], MANY)
    joins.db.execute(
        """CREATE TABLE u AS SELECT id, row_number() OVER w AS x, lead(id) OVER w AS next
           FROM t WINDOW w AS (ORDER BY id) ORDER BY t.x;
           INSERT INTO u SELECT id, NULL FROM u WHERE x = 1; DELETE FROM u WHERE x = 1;
           DROP TABLE t; ALTER TABLE u RENAME TO t"""
    )
    digest = "count(*), sum(hashtext({}::text || ' ' || {}::text COLLATE \"C\"))".format
    expected = joins.db.execute(f"SELECT {digest('id', 'next')} FROM t WHERE x < {MANY}")
    source = f"eps_selfjoin('t', 'x', 1, id_type => NULL::{kind})"
    assert (
        rows_of(joins, f"SELECT {digest('left_id', 'right_id')} FROM {source}", workers) == expected
    )


@pytest.mark.parametrize(("left", "right"), [(MANY, MANY), (MANY, 9), (9, MANY)])
def test_large_and_small_tables_together(joins, left, right):
    for table, rows in (("t", left), ("u", right)):
        joins.db.execute(
            f"""CREATE TABLE {table} AS SELECT '{table}' || i AS id, i AS x, i % 5 AS g
                FROM generate_series(1, {rows}) i"""
        )
    query = """SELECT count(*), count(*) FILTER (WHERE translate(left_id, 't', 'u') = right_id)
               FROM eps_join('t', 'x', 'u', 'x', 0, group_by => 'g', id_type => NULL::text)"""
    assert joins.db.execute(query) == [(min(left, right),) * 2]


def test_every_id_of_a_large_table_is_the_same(joins):
    create(joins.db, "repeat('x', 40)", MANY)
    with pytest.raises(SqlError, match=r"(?s)21000.*id = x{40}"):
        joins.db.execute("SELECT * FROM eps_count('t', 'x', 0, id_type => NULL::text)")


@pytest.mark.parametrize("columns", ["id", "id, x"])
@pytest.mark.parametrize("width", ["40", "CASE WHEN i % 50 = 0 THEN 3000 ELSE 10 END"])
def test_workers_read_ids_from_several_slabs(joins, width, columns):
    rows = 200_000
    joins.db.execute(
        f"""CREATE TABLE t AS SELECT rpad(i || ':', {width}, 'x') AS id, i AS x
            FROM generate_series(1, {rows}) i"""
    )
    number = "ltrim(split_part({}_id, ':', 1), '(')::int".format
    query = f"""SELECT count(*), sum(abs({number("left")} - {number("right")})),
                       sum(length(left_id) + length(right_id))
                FROM eps_selfjoin('t', 'x', 1, id_col => '{columns}', id_type => NULL::text)"""
    lengths = joins.db.value(
        f"SELECT sum(length(({columns})::text) * ((x > 1)::int + (x < {rows})::int)) FROM t"
    )
    assert rows_of(joins, query, workers=True) == [(rows - 1, rows - 1, lengths)]


def test_whole_rows_and_rescans_in_workers(joins):
    create(joins.db, KEYS["hex"])
    source = "eps_selfjoin('t', 'x', 0, id_type => NULL::text) j"
    query = f"SELECT min(j::text), count(*) FROM {source}"
    expected = rows_of(joins, query, workers=False)
    assert rows_of(joins, query, workers=True) == expected
    joins.db.execute("SET enable_material = off")
    again = f"SELECT s.* FROM (VALUES (1), (2), (3)) v (n) LEFT JOIN ({query}) s ON true"
    assert explain.join_node(joins.plan(again))["Actual Loops"] > 2
    assert joins.db.execute(again) == expected * 3


@pytest.mark.parametrize(
    ("key", "repeat"),
    [
        (KEYS["uuid"], "id"),
        (KEYS["long prefix"], "id"),
        (KEYS["icu, accents"], "id"),
        ("i / 8.0", "id * 1.000"),
        ("(i - 1)::float8", "'-0'::float8"),
        (f"{MIXED} COLLATE blind", "upper(id)"),
    ],
)
@pytest.mark.parametrize("rows", [ROWS, 40_000])
def test_a_repeat_is_an_error(joins, key, repeat, rows):
    if "blind" in key and joins.db.execute("SELECT FROM pg_collation WHERE collprovider = 'i'"):
        joins.db.execute(
            """CREATE COLLATION blind
               (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"""
        )
    create(joins.db, key, rows)
    joins.db.execute(f"INSERT INTO t SELECT {repeat}, NULL FROM t LIMIT 1")
    with pytest.raises(SqlError, match=r"21000.*duplicate id"):
        joins.db.execute("SELECT * FROM eps_count('t', 'x', 0, id_type => NULL::text)")


@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
def test_ids_count_against_the_limit_of_their_join(joins, workers):
    """The ids take 20 MB in the engine's buffers, and as much in each copy."""
    joins.load("raw", np.arange(10_000.0)[:, None])
    joins.db.execute("CREATE VIEW t AS SELECT rpad(id::text, 2000, 'x') AS id, v FROM raw")
    if workers:
        joins.favour_workers("raw")
    query = "SELECT count(id) FROM eps_count('t', 'v', 1, id_type => NULL::text)"
    node = explain.join_node(joins.plan(query))
    assert node["Parallel Aware"] == workers
    assert node["Host Memory"] > (60_000 if workers else 40_000), str(node)
    joins.db.set("gpujoin.host_memory_limit", "50MB" if workers else "32MB")
    with pytest.raises(SqlError, match=r"53200.*host memory"):
        joins.db.execute(query)


def test_an_id_whose_text_outgrows_a_slab(joins):
    """A bytea prints as twice its length."""
    create(joins.db, "int4send(i) || repeat('x', CASE i WHEN 1 THEN 3000000 ELSE 0 END)::bytea")
    query = "SELECT max(length(id)) FROM eps_count('t', 'x', 0, id_type => NULL::text)"
    assert rows_of(joins, query, workers=False) == [(6_000_010,)]
    with pytest.raises(SqlError, match=r"54000.*too long for parallel workers"):
        rows_of(joins, query, workers=True)
