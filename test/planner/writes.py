"""Tables for the tests of writes and row locks, and all that a statement does to them.

The rows of a stand on a grid, ten apart. Two in three have one row of b within 1, with the same id,
so that no result depends on which partner a plan finds first.
"""

import re

NEAR = "a.v <-> b.v <= 1"  # at most one partner
AROUND = "a.v <-> b.v <= 12"  # several
NEAREST = "FROM b ORDER BY b.v <-> a.v, b.id LIMIT"

COLUMNS = "id int, k int, v point, n int, m float8"
LAYOUTS = {
    "plain": f"CREATE TABLE a ({COLUMNS}, PRIMARY KEY (id)); CREATE TABLE b ({COLUMNS})",
    "indexed": f"""CREATE TABLE a ({COLUMNS}, PRIMARY KEY (id)); CREATE INDEX ON a USING gist (v);
                   CREATE TABLE b ({COLUMNS}, PRIMARY KEY (id));
                   CREATE INDEX ON b USING gist (v)""",
    # One child has its columns in another order.
    "partitioned": "".join(
        f"""CREATE TABLE {t} ({COLUMNS}) PARTITION BY LIST (k);
            CREATE TABLE {t}0 PARTITION OF {t} FOR VALUES IN (0, 1);
            CREATE TABLE {t}1 (m float8, v point, n int, k int, id int);
            ALTER TABLE {t} ATTACH PARTITION {t}1 DEFAULT;"""
        for t in "ab"
    ),
    "inherited": f"""CREATE TABLE a ({COLUMNS}); CREATE TABLE b ({COLUMNS});
                     CREATE TABLE a1 (extra text, m float8, v point, n int, k int, id int);
                     ALTER TABLE a1 INHERIT a""",
}


def fill(db, layout, rows):
    grid = f"""(SELECT i AS id, i % 4 AS k, point(i % 12 * 10, i / 12 * 10) AS v
                FROM generate_series(1, {rows}) i) grid"""
    of_a = f"(id, k, v, n) SELECT id, k, CASE WHEN id % 29 > 0 THEN v END, 0 FROM {grid}"
    db.execute(
        f"""DELETE FROM a; DELETE FROM b;
            INSERT INTO a {of_a} WHERE id % 2 = 0;
            INSERT INTO {"a1" if layout == "inherited" else "a"} {of_a} WHERE id % 2 = 1;
            INSERT INTO b SELECT id, k, v + point(CASE id % 3 WHEN 0 THEN 4 ELSE 0.3 END, 0.2), id
            FROM {grid}"""
    )


def create(db, layout="plain", rows=90):
    db.execute(LAYOUTS[layout])
    fill(db, layout, rows)
    db.execute("ANALYZE a, b")


def contents(db, tables=("a", "b")):
    """Each row, with its table and whether this transaction has locked it."""
    rows = "SELECT tableoid::regclass, t::text, xmax = pg_current_xact_id()::xid FROM {} t"
    return sorted(db.execute(" UNION ALL ".join(map(rows.format, tables))))


def effects(db, statement, tables=("a", "b")):
    """The rows that a statement returns, and the tables after it. It is then undone."""
    db.execute("BEGIN")
    try:
        return sorted(db.execute(statement), key=repr), contents(db, tables)
    finally:
        db.execute("ROLLBACK")


def plan_run(db, statement):
    """EXPLAIN ANALYZE of a statement, which is then undone.

    It is text, since PostgreSQL prints invalid JSON for a MERGE into a table with children.
    """
    db.execute("BEGIN")
    try:
        return "\n".join(line for (line,) in db.execute(f"EXPLAIN (ANALYZE, VERBOSE) {statement}"))
    finally:
        db.execute("ROLLBACK")


def assert_engine_matches(db, statement):
    __tracebackhide__ = True
    plan = plan_run(db, statement)
    assert re.search(r"^ *Pairs: [1-9]", plan, re.MULTILINE), f"no pairs in {statement}\n{plan}"
