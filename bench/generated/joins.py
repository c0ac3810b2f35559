"""Draws a join of two of the shared tables, a and b. It depends only on the seed and its number."""

import math
from dataclasses import dataclass
from random import Random

from bench.generated.tables import KINDS, Table

# About the most pairs that a join may return, so that its best plan is quick.
_MOST_PAIRS = 1_000_000

# About how many pairs of rows a nested loop has to look at in a slice.
_SLICE_PAIRS = 100_000

_OUTER = "<outer>"

# The joins from this number on are worded as subqueries, ranks and formulas.
FIRST_WORDED = 300


@dataclass(frozen=True)
class Join:
    number: int
    what: str
    tables: tuple[Table, Table]
    sql: str
    sliced: str  # totals over the first few rows of a, which any plan gives quickly
    is_cursor: bool  # its rows are any few of the join's


@dataclass(frozen=True)
class _Body:
    what: str
    columns: str  # x and y, two numbers of each row
    clauses: str  # from FROM on, with a WHERE that more conditions may follow


def _distance(rng: Random, table: Table) -> str:
    return "a.p <-> b.p" if table.kind.side or rng.random() < 0.3 else "a.p <=> b.p"


def _threshold(rng: Random, a: Table, b: Table) -> str:
    if not a.kind.side:
        eps = rng.choice([0.001, 0.003, 0.05])
        spellings = [f"a.p <=> b.p < {eps}", f"a.p <-> b.p < {eps * 100:g}"]
        # A zero vector's similarity is NaN, which passes this with every row.
        if a.rows * b.rows < 10 * _MOST_PAIRS or not (a.strays or b.strays):
            spellings.append(f"1 - (a.p <=> b.p) >= {1 - eps}")
        return rng.choice(spellings)
    crowding = min(a.crowding, b.crowding)
    neighbours = min(rng.choice([0.1, 1, 10, 100]), _MOST_PAIRS / a.rows / crowding)
    eps = float(f"{a.kind.side * math.sqrt(neighbours / b.rows / math.pi):.4g}")
    if not a.kind.needs:
        return f"a.p <-> b.p < {eps}"
    return rng.choice([f"ST_DWithin(a.p, b.p, {eps})"] * 4 + [f"ST_Distance(a.p, b.p) < {eps}"])


def _other_conditions(rng: Random, a: Table, b: Table) -> list[str]:
    window = f"interval '{rng.choice([5, 300, 7200])} s'"
    chances = {
        rng.choice(["a.k = b.k", "a.k = b.k", "a.name = b.name"]): 0.25,
        f"b.at BETWEEN a.at - {window} AND a.at + {window}": 0.2,
        rng.choice(["a.id < b.id", "a.id <> b.id"]): 0.8 if a is b else 0,
        "a.f + b.f < 120": 0.12,
    }
    return [condition for condition, chance in chances.items() if rng.random() < chance]


def _paired(rng: Random, what: str, inner: str, conditions: list[str]) -> _Body:
    on = " AND ".join(conditions)
    form = rng.choice(["inner", "inner", "inner", "left", "semi", "anti"])
    if form in ("inner", "left"):
        clauses = f"FROM {_OUTER} a {form.upper()} JOIN {inner} b ON {on} WHERE true"
        return _Body(f"{what} {form}", "a.id AS x, b.id AS y", clauses)
    exists = f"{'NOT ' * (form == 'anti')}EXISTS (SELECT FROM {inner} b WHERE {on})"
    return _Body(f"{what} {form}", "a.id AS x, a.k AS y", f"FROM {_OUTER} a WHERE {exists}")


def _nearest(rng: Random, a: Table, b: Table, inner: str) -> _Body:
    conditions = _other_conditions(rng, a, b)
    if a.kind.side and rng.random() < 0.15:
        conditions.append(_threshold(rng, a, b))
    k = min(rng.choice([1, 1, 3, 10, 50]), max(1, _MOST_PAIRS // a.rows))

    # Without a second sort key, only the distances are the same in every plan.
    order, y = ("d, b.id", "n.id") if rng.random() < 0.3 else ("d", "nullif(n.d, 'NaN')")
    lateral = f"""SELECT b.id, {_distance(rng, a)} AS d FROM {inner} b
                  WHERE {" AND ".join(conditions) or "true"} ORDER BY {order} LIMIT {k}"""
    form = rng.choice(["INNER", "LEFT"])
    clauses = f"FROM {_OUTER} a {form} JOIN LATERAL ({lateral}) n ON true WHERE true"
    return _Body("nearest", f"a.id AS x, {y} AS y", clauses)


def _worded(rng: Random, a: Table, b: Table, inner: str) -> _Body:
    """y depends only on distances and counts, which are the same in every plan."""
    others = " AND ".join(_other_conditions(rng, a, b)) or "true"
    d, near = _distance(rng, a), f"{_threshold(rng, a, b)} AND {others}"
    k = min(rng.choice([1, 3, 10]), max(1, _MOST_PAIRS // a.rows))
    top = f"SELECT nullif({d}, 'NaN') AS d FROM {inner} b WHERE {others} ORDER BY {d} LIMIT {k}"
    columns = {
        "array": f"(ARRAY({top}))[1]",
        "mean": f"(SELECT avg(d) FROM ({top}) nearest)",
        "seldom": f"CASE WHEN a.id % 200 = 0 THEN (SELECT max(d) FROM ({top}) nearest) END",
        "min": f"nullif((SELECT min({d}) FROM {inner} b WHERE {others}), 'NaN')",
        "count": f"(SELECT count(*) FROM {inner} b WHERE {near})",
        "sum": f"(SELECT sum(b.f) FROM {inner} b WHERE {near})",
        "exists": f"(EXISTS (SELECT FROM {inner} b WHERE {near}))::int",
    }
    bodies = {what: (f"a.id AS x, {y} AS y", f"FROM {_OUTER} a") for what, y in columns.items()}
    pairs = f"FROM {_OUTER} a JOIN {inner} b ON {rng.choice([others, others, near])}"
    ranked = f"SELECT a.id, {d} AS d, row_number() OVER (PARTITION BY a.id ORDER BY {d}) AS n"
    for what, source in {
        "row_number": f"SELECT * FROM ({ranked} {pairs}) ranked WHERE n <= {k}",
        "distinct on": f"SELECT DISTINCT ON (a.id) a.id, {d} AS d {pairs} ORDER BY a.id, {d}",
        "grouped min": f"SELECT a.id, min({d}) AS d {pairs} GROUP BY a.id",
    }.items():
        bodies[what] = ("id AS x, nullif(d, 'NaN') AS y", f"FROM ({source}) best")
    if a.kind.name == "point":
        formula = near.replace("a.p <-> b.p", "sqrt((a.p[0] - b.p[0]) ^ 2 + (a.p[1] - b.p[1]) ^ 2)")
        bodies["formula"] = ("a.id AS x, b.id AS y", f"FROM {_OUTER} a JOIN {inner} b ON {formula}")
    what = rng.choice(list(bodies))
    return _Body(what, bodies[what][0], f"{bodies[what][1]} WHERE true")


def _equal_keys(rng: Random, a: Table, b: Table) -> list[str]:
    keys = ["a.k = b.id", "a.id = b.k", "a.id = b.id"]
    if a.rows * b.rows / max(a.keys, b.keys) < 2 * _MOST_PAIRS:
        keys += ["a.k = b.k", "a.name = b.name"]
    return [rng.choice(keys), *["a.f + b.f < 120"] * (rng.random() < 0.2)]


def _source(rng: Random, table: Table, alias: str, ctes: list[str]) -> str:
    """The table, perhaps filtered, and perhaps behind a CTE or a UNION ALL."""
    passes = rng.choice(["true"] * 5 + ["f < 50", "f < 10", "f = 0"])
    select = f"SELECT * FROM {table.name} WHERE {passes}"
    form = rng.random()
    if form < 0.1:
        ctes.append(f"{alias}_rows AS MATERIALIZED ({select})")
        return f"{alias}_rows"
    if form < 0.2:
        return f"({select} AND id % 2 = 0 UNION ALL {select} AND id % 2 = 1)"
    return table.name if passes == "true" else f"({select})"


def _pick_tables(rng: Random, tables: list[Table], family: str) -> tuple[Table, Table]:
    if family == "hash":
        large = [table for table in tables if table.kind.side]
        a, b = rng.choices(large, [math.log(table.rows) ** 2 for table in large], k=2)
        return a, b
    kind = rng.choice(KINDS)
    a, b = rng.choices([t for t in tables if t.kind is kind and t.rows < _MOST_PAIRS], k=2)
    return a, a if rng.random() < 0.2 else b


def draw_join(seed: int, number: int, tables: list[Table]) -> Join:
    rng = Random(f"{seed} join {number}")
    family = rng.choices(["threshold", "nearest", "hash"], [11, 6, 3])[0]
    if number >= FIRST_WORDED:
        family = "worded"
    a, b = _pick_tables(rng, tables, family)
    ctes: list[str] = []
    outer, inner = _source(rng, a, "a", ctes), _source(rng, b, "b", ctes)
    if family == "nearest":
        body = _nearest(rng, a, b, inner)
    elif family == "worded":
        body = _worded(rng, a, b, inner)
    elif family == "hash":
        body = _paired(rng, family, inner, _equal_keys(rng, a, b))
    else:
        body = _paired(rng, family, inner, [_threshold(rng, a, b), *_other_conditions(rng, a, b)])

    def select(source: str) -> str:
        query = f"SELECT {body.columns} {body.clauses}".replace(_OUTER, source)
        query = f"WITH {', '.join(ctes)} {query}" if ctes else query
        return (
            " ".join(query.split()).replace(" WHERE true AND", " WHERE").replace(" WHERE true", "")
        )

    totals = "SELECT count(*), sum(x), sum(y) FROM ({}) joined"
    few = rng.choice([1, 20, 1000])
    uses = {
        "totals": totals,
        "counted": "SELECT count(*) FROM ({}) joined",
        "limit": f"SELECT count(x) FROM ({{}} LIMIT {few}) joined",
        "limit on a CTE": "WITH joined AS MATERIALIZED ({}) "
        f"SELECT count(*) FROM (SELECT * FROM joined LIMIT {few}) first",
        "cursor": f"DECLARE page CURSOR FOR {{}}; MOVE {few - 1} IN page; FETCH page",
    }
    use = rng.choices(list(uses), [11, 4, 2, 1, 2])[0]
    first_rows = f"(SELECT * FROM {outer} a WHERE id <= {max(3, _SLICE_PAIRS // b.rows)})"
    return Join(
        number,
        f"{body.what}, {use}" if family == "hash" else f"{a.kind.name} {body.what}, {use}",
        (a, b),
        uses[use].format(select(outer)),
        totals.format(select(first_rows)),
        use == "cursor",
    )
