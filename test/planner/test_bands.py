"""A band on a number, a date or a time gives PostgreSQL's rows, and prunes in the engine."""

import pytest

from differential import NEAREST, THRESHOLD
from harness import explain

PAIRS = "SELECT a.id AS a_id, b.id AS b_id FROM a JOIN {b} b ON {on} AND a.v <-> b.v <= 6"
LEFT = "SELECT a.id AS a_id, b.id AS b_id FROM a LEFT JOIN b ON {on} AND a.v <-> b.v <= 6"
RIGHT = "SELECT a.id AS a_id, b.id AS b_id FROM b LEFT JOIN a ON {on} AND a.v <-> b.v <= 6"
SEMI = "SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE {on} AND a.v <-> b.v <= 2)"
ANTI = "SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE {on} AND a.v <-> b.v <= 2)"
COUNT = "SELECT count(*) FROM a JOIN a b ON {on} AND a.v <-> b.v <= 6"
TOP = """SELECT a.id AS a_id, n.id AS b_id FROM a,
         LATERAL (SELECT b.id FROM b WHERE {on} ORDER BY a.v <-> b.v, b.id LIMIT {k}) n"""

# Values as expressions of n, which is from -50 to 49, and some that are odd.
INFINITE = ["infinity", "-infinity"]
VALUES = {
    "int2": ("n", []),
    "int4": ("n", []),
    "int8": ("n + 9007199254740993", []),
    "float4": ("n / 10.0", [*INFINITE, "NaN", "1e30", "16777216", "16777218", "-0"]),
    "float8": ("n / 10.0", [*INFINITE, "NaN", "1e300", "1e16", "10000000000000002", "-0"]),
    "numeric": ("n / 10.0", [*INFINITE, "NaN", "1e400", "1e-400"]),
    "date": ("date '2000-01-31' + n", INFINITE),
    "time": ("time '00:00' + n * interval '1 s'", ["24:00"]),
    "timestamp": ("timestamp '2000-01-01' + n * interval '1 s'", INFINITE),
    "timestamptz": ("timestamptz '2000-01-01 00:00+00' + n * interval '1 s'", INFINITE),
}

AROUND = "b.t BETWEEN a.t - {w} AND a.t + {w}"
FORMS = {
    "around": AROUND,
    "after": "b.t > a.t AND b.t <= a.t + {w}",
    "strictly": "a.t + {w} > b.t AND a.t < b.t + {w}",
    "apart": "b.t - {w} >= a.t + {w} AND b.t - {w} <= a.t + 3 * {w}",
    "difference": "b.t - a.t BETWEEN -{w} AND 2 * {w}",
    "mixed": "a.t >= b.t AND a.t - b.t < {w}",
}
SECONDS = "interval '3 s'"
WIDTHS = dict.fromkeys(["int2", "int4", "int8", "date"], "3")
WIDTHS |= dict.fromkeys(["float4", "float8", "numeric"], "0.3")
WIDTHS |= dict.fromkeys(["time", "timestamp", "timestamptz"], SECONDS)
WINDOW = AROUND.format(w=SECONDS)


def create(both, kind, value=None, odd=None, rows=250, nan_points=False):
    """Makes a and b, with a column t of the type kind, in which one row in eight is odd or NULL."""
    usual, unusual = VALUES[kind]
    choices = [f"'{text}'" for text in (unusual if odd is None else odd)] + ["NULL"]
    for seed, table in enumerate("ab", 1):
        both.db.execute(
            f"""DROP TABLE IF EXISTS {table}; SELECT setseed(0.{seed});
                CREATE TABLE {table} AS
                SELECT id, id % 7 AS vehicle, (id % 3)::int8 AS tenant,
                       CASE WHEN {nan_points} AND id % 23 = 0 THEN point('NaN', 0)
                            WHEN {nan_points} AND id % 29 = 0 THEN point(1e300, 0)
                            ELSE point(floor(random() * 20), floor(random() * 20)) END AS v,
                       CASE WHEN id % 8 = 0 THEN
                            (ARRAY[{", ".join(choices)}]::{kind}[])[1 + id / 8 % {len(choices)}]
                            ELSE ({value or usual})::{kind} END AS t
                FROM (SELECT id, floor(random() * 100)::int - 50 AS n
                      FROM generate_series(1, {rows}) id) rows;
                ANALYZE {table}"""
        )


def compare_all(both, on, band):
    """Compares with each table as the outer side, in a self probe, and for the nearest."""
    for node, query in [
        (THRESHOLD, LEFT.format(on=on)),
        (THRESHOLD, RIGHT.format(on=on)),
        (THRESHOLD, PAIRS.format(on=on, b="a")),
        (NEAREST, TOP.format(on=on, k=2)),
    ]:
        figures = both.compare(node, query)
        assert both.rows() > 0
        assert figures.get("Band") == band
        assert node == NEAREST or ("Join Filter" in figures) == (band != "exact")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", VALUES)
def test_every_type_and_form(both, kind, form):
    # PostgreSQL refuses to subtract one infinite date or timestamp from another.
    subtracts = form in ("difference", "mixed")
    create(both, kind, odd=[] if subtracts and VALUES[kind][1] == INFINITE else None)
    is_real = WIDTHS[kind] == "0.3"
    band = "rechecked" if is_real or (kind == "time" and form != "mixed") else "exact"
    if kind == "time":
        band = {"apart": None, "difference": "exact"}.get(form, band)
    compare_all(both, FORMS[form].format(w=WIDTHS[kind]), band)


@pytest.mark.parametrize(
    ("kind", "on", "band"),
    [
        ("int4", "abs(a.t - b.t) <= 2", "exact"),
        ("int4", "3 > @ (b.t - a.t)", "exact"),
        ("int4", "b.t BETWEEN a.t AND a.t", "exact"),
        ("int4", "b.t::int8 BETWEEN -2 + a.t AND 2 + a.t", "exact"),
        ("int4", "b.t BETWEEN a.t - 1.5 AND a.t + 2.5", "rechecked"),
        ("float8", "abs(a.t - b.t) <= 0.3", "rechecked"),
        ("float4", "abs(a.t - b.t) <= 0.3", "rechecked"),
        ("float4", AROUND.format(w="1::float4"), "rechecked"),
        ("numeric", "abs(a.t - b.t) < 0.3", "rechecked"),
        ("date", "b.t > a.t - interval '36 h' AND b.t < a.t + interval '2 days'", "exact"),
        ("date", AROUND.format(w="interval '1 month'"), "rechecked"),
        ("time", "abs(extract(epoch FROM a.t - b.t)) <= 3", "rechecked"),
        ("time", "date_part('epoch', a.t - b.t) BETWEEN 1 AND 3", "rechecked"),
        # A difference of NaN passes both of these.
        ("float8", "a.t - b.t >= -0.3 AND b.t - a.t >= -0.3", None),
        ("int4", "b.t <= a.t + 2", None),
        ("int4", "b.t BETWEEN a.t - a.vehicle AND a.t + 2", None),
        ("int4", "b.t NOT BETWEEN a.t - 40 AND a.t + 40", None),
        ("int4", "abs(a.t - b.t) >= 80", None),
        ("int4", "b.t * 2 BETWEEN a.t - 3 AND a.t + 3", None),
    ],
)
def test_other_spellings(both, kind, on, band):
    create(both, kind)
    compare_all(both, on, band)


@pytest.mark.parametrize(
    ("kind", "middle"),
    [("float4", 2**power) for power in (18, 21, 22, 24, 30)]
    + [("float8", 2**power) for power in (45, 48, 49, 53, 60)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_floats_as_coarse_as_the_band(both, kind, middle, sign):
    """Around a power of two, where the spacing of floats doubles, sums round across the limits."""
    create(both, kind, f"{sign * middle} + n / 4.0")
    compare_all(both, f"b.t >= a.t + 0.3::{kind} AND b.t - 1.3::{kind} <= a.t", "rechecked")


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Pacific/Apia", "AAA5BBB-9"])
@pytest.mark.parametrize(
    ("start", "step", "on"),
    [
        ("2011-03-13", "1 h", "b.t BETWEEN a.t + interval '1 day' AND a.t + interval '1 day'"),
        ("2011-11-06", "1 h", AROUND.format(w="interval '1 day'")),
        ("2011-12-30", "3 h", AROUND.format(w="interval '1 day'")),
        (
            "2011-03-01",
            "1 day",
            "b.t >= a.t + interval '27 days' AND b.t - interval '1 mon' <= a.t",
        ),
    ],
)
def test_days_and_months_in_a_time_zone(both, zone, start, step, on):
    both.db.execute(f"SET timezone = '{zone}'")
    create(both, "timestamptz", f"timestamptz '{start}' + n * interval '{step}'")
    compare_all(both, on, "rechecked")


def test_a_cursor_uses_the_time_zone_of_its_first_fetch(both):
    create(both, "timestamptz", "timestamptz '2011-03-13' + n * interval '1 h'")
    query = LEFT.format(on="b.t BETWEEN a.t + interval '1 day' AND a.t + interval '1 day'")
    both.db.execute("SET timezone = 'America/New_York'")
    both.compare(THRESHOLD, query)
    both.db.execute(f"SET timezone = 'UTC'; BEGIN; DECLARE pairs CURSOR FOR {query}")
    assert "Band: rechecked" in str(both.db.execute(f"EXPLAIN DECLARE c CURSOR FOR {query}"))
    rows = both.db.execute("SET timezone = 'America/New_York'; FETCH ALL FROM pairs")
    both.db.execute("COMMIT")
    assert sorted(rows, key=str) == sorted(both.db.execute("TABLE expected"), key=str)


def test_days_without_a_time_zone_are_exact(both):
    create(both, "timestamp", "timestamp '2011-03-13' + n * interval '6 h'")
    compare_all(both, AROUND.format(w="interval '1 day'"), "exact")


@pytest.mark.parametrize(
    "on", ["b.t >= a.t AND b.t - 3 <= a.t", "b.t - 5 >= a.t AND b.t - 9 < a.t"]
)
def test_at_the_greatest_integer(both, on):
    create(both, "int8", "9223372036854775807 - (n + 50) / 2")
    compare_all(both, on, "exact")


@pytest.mark.parametrize(
    "on", ["b.t <= a.t AND b.t + 3 >= a.t", "b.t + 5 <= a.t AND b.t + 9 > a.t"]
)
def test_at_the_least_integer(both, on):
    create(both, "int8", "-9223372036854775807 - 1 + (n + 50) / 2")
    compare_all(both, on, "exact")


def test_the_last_timestamp_does_not_meet_infinity(both):
    create(both, "timestamp", "timestamp '294276-12-31 23:59' + n * interval '1 s'")
    compare_all(both, "b.t >= a.t AND b.t - interval '30 days' <= a.t", "exact")


def test_an_offset_that_overflows_for_a_spared_row_raises_no_error(both):
    create(both, "int4", odd=["2147483647"])
    both.db.execute("UPDATE a SET tenant = 9 WHERE t > 99; UPDATE b SET tenant = 8 WHERE t > 99")
    figures = both.compare(
        THRESHOLD, LEFT.format(on="a.tenant = b.tenant AND " + AROUND.format(w=3))
    )
    assert figures["Band"] == "exact"


def test_a_band_that_guards_a_position_stays_a_condition(both):
    create(both, "int4")
    both.db.execute("UPDATE b SET t = 1000 WHERE vehicle = 0")
    figures = both.compare(
        THRESHOLD,
        f"""SELECT a.id, b.id AS b_id FROM a LEFT JOIN b
            ON {AROUND.format(w=3)} AND a.v <-> point(7 / b.vehicle, 3) <= 6""",
    )
    assert figures["Band"] == "rechecked"


@pytest.mark.parametrize("method", ["grid", "directory", "scan"])
@pytest.mark.parametrize(
    "key", ["true", "a.vehicle <> b.vehicle", "a.id < b.id AND a.tenant = b.tenant"]
)
def test_with_keys_by_every_method(both, method, key):
    create(both, "timestamptz", rows=700)
    both.db.set("gpujoin.method", method)
    on = f"{WINDOW} AND {key}"
    compare_all(both, on, "exact")
    both.compare(NEAREST, TOP.format(on=on, k=40))
    for query in (SEMI, ANTI):
        assert both.compare(THRESHOLD, query.format(on=on))["Band"] == "exact"


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("form", ["around", "after", "apart"])
def test_the_engine_counts_in_a_self_probe(both, form, parallel):
    create(both, "timestamptz", rows=1500)
    if parallel:
        both.go_parallel("a")
    on = FORMS[form].format(w=SECONDS) + " AND a.vehicle <> b.vehicle"
    figures = both.compare(THRESHOLD, COUNT.format(on=on))
    assert figures["Self Probe"]
    assert figures["Fused Aggregates"]
    assert "Join Filter" not in figures
    assert figures["Pairs Only Counted"] > 0.9 * both.db.value("SELECT * FROM expected") > 0


def test_groups_that_differ_as_buckets_do_never_meet(both):
    """The two tenants differ by the factor that puts a bucket into a record's group."""
    create(both, "timestamptz")
    for table in "ab":
        both.db.execute(f"UPDATE {table} SET tenant = id % 2 * -7046029254386353131")
    compare_all(both, f"{WINDOW} AND a.tenant = b.tenant", "exact")


@pytest.mark.parametrize("kind", ["timestamptz", "float8"])
def test_rows_that_the_engine_does_not_see(both, kind):
    create(both, kind, nan_points=True)
    both.db.execute("UPDATE b SET v = NULL WHERE id % 31 = 0")
    on = AROUND.format(w=WIDTHS[kind])
    compare_all(both, on, "exact" if kind == "timestamptz" else "rechecked")
    both.compare(NEAREST, TOP.format(on=on, k=30))


def test_rows_at_one_position_are_all_kept(both):
    create(both, "timestamptz")
    both.db.execute("UPDATE a SET v = point(1, 1); UPDATE b SET v = point(1, 1)")
    both.compare(THRESHOLD, SEMI.format(on=WINDOW))
    assert both.rows() > 100


def test_a_band_on_two_columns_reads_the_table_twice(both):
    create(both, "int4")
    figures = both.compare(THRESHOLD, PAIRS.format(on="abs(a.t - b.vehicle) <= 2", b="a"))
    assert (figures["Band"], figures["Self Probe"]) == ("exact", False)


def test_a_parameter_in_the_inner_value_builds_again(both):
    create(both, "int4")
    query = LEFT.format(on="abs(a.t - greatest(b.t, low)) <= 2")
    figures = both.compare(
        THRESHOLD, f"SELECT * FROM generate_series(-40, 40, 40) low, LATERAL ({query} OFFSET 0) q"
    )
    assert figures["Band"] == "exact"


@pytest.mark.parametrize("kind", ["timestamptz", "float8"])
@pytest.mark.parametrize("node", [THRESHOLD, NEAREST])
def test_a_band_prunes(both, node, kind):
    value = "id" if kind == "float8" else "to_timestamp(id)"
    create(both, kind, value, odd=[], rows=3000)
    on = AROUND.format(w=3 if kind == "float8" else SECONDS)
    query = PAIRS.format(on=on, b="b") if node == THRESHOLD else TOP.format(on=on, k=1)
    both.db.execute("CREATE INDEX ON b (t)")
    banded = both.compare(node, query)
    both.db.set("gpujoin.debug_disable", "bands")
    plain = explain.our_nodes(explain.analyze(both.db, query), node)[0]
    assert "Band" not in plain
    assert banded["Candidates"] < plain["Candidates"] / 3
    assert banded["Rechecks"] < plain["Rechecks"] / 10


def test_stored_rows_in_files_keep_their_band_values(both):
    create(both, "timestamptz", rows=60, nan_points=True)
    both.db.execute(
        """ALTER TABLE b RENAME TO near; CREATE UNLOGGED TABLE b (LIKE near, wide text);
           ALTER TABLE b ALTER wide SET STORAGE plain, ALTER wide SET STATISTICS 0;
           INSERT INTO b (id, v, t, wide)
           SELECT 1000 + i, point(i, 1000), to_timestamp(i), repeat('x', 8000)
           FROM generate_series(1, 8000) i;
           INSERT INTO b SELECT *, 'y' FROM near; DROP TABLE near; ANALYZE b;
           SET synchronize_seqscans = off; SET gpujoin.cpu_threads = 1;
           SET gpujoin.host_memory_limit = '56MB'"""
    )
    query = LEFT.format(on=WINDOW).replace(" FROM", ", right(b.wide, a.id) FROM")
    figures = both.compare(THRESHOLD, query)
    assert figures["Band"] == "exact"
    assert figures["Inner Row Disk"] > 0


def test_copies_of_a_record_cross_the_ends_of_buffers(both):
    create(both, "timestamptz", "to_timestamp(id / 2)", odd=[], rows=90000)
    both.db.execute("CREATE INDEX ON a (t)")
    figures = both.compare(THRESHOLD, COUNT.format(on=WINDOW))
    assert figures["Self Probe"]
    assert figures["Build Rows"] > 110000
