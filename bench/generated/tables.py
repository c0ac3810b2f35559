"""The tables that the generated joins share, each as the SQL that makes it.

All have the columns id, k (a key), name (the same key as text), at (a time within one day),
f (from 0 to 99, for filters) and p (the position).
"""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Kind:
    """A type of position."""

    name: str
    needs: str  # an extension, if any
    type: str
    value: str  # of x and y, which lie between 0 and 1
    sizes: tuple[int, ...]  # the rows of its tables
    side: float = 0  # of the square that x and y span, in the distance's units; 0 for a vector
    stray: str = ""  # an unusual value, which may use the usual one as p
    stray_type: str = ""  # of a column that has some


def _vector(dims: int, sizes: tuple[int, ...]) -> Kind:
    """x picks one of 1,000 topics. The vectors of a topic are about 0.002 apart by cosine."""
    value = f"""ARRAY(SELECT sin(floor(x * 1000) * j * 1.7 + j * j) + (random() - 0.5) / 10
                      FROM generate_series(1, {dims}) j)::vector"""
    zero = f"array_fill(0, ARRAY[{dims}])::vector"
    return Kind(f"vector{dims}", "vector", f"vector({dims})", value, sizes, 0, zero, "vector")


_SIZES = (5, 100, 400, 1500, 3000, 10_000, 10_000, 30_000, 60_000, 200_000)

KINDS = (
    Kind("point", "", "point", "point(x * 1e4, y * 1e4)", (*_SIZES, 1_000_000), 1e4),
    Kind(
        "geometry",
        "postgis",
        "geometry(Point, 3857)",
        "ST_Point(x * 1e4, y * 1e4, 3857)",
        _SIZES,
        1e4,
        "ST_Expand(p, 20)",
        "geometry",
    ),
    Kind(
        "geography",
        "postgis",
        "geography(Point, 4326)",
        "ST_Point(2 + x * 1.5, 48 + y, 4326)::geography",
        _SIZES,
        111e3,
        "ST_Expand(p::geometry, 0.001)::geography",
        "geography",
    ),
    _vector(8, (5, 100, 400, 1500, 3000, 10_000, 10_000, 30_000)),
    _vector(768, (5, 30, 100, 400, 1500, 4000)),
)

# x, y, and about how many times as many pairs are close as under a uniform layout.
LAYOUTS = {
    "uniform": ("random()", "random()", 1),
    "skewed": ("random() ^ 2", "random() ^ 2", 10),
    "clustered": ("id % 20 / 20.0 + random() / 50", "id * 7 % 20 / 20.0 + random() / 50", 125),
    "repeated": ("floor(random() * 300) / 300", "floor(random() * 300) / 300", 2),
}

_INDEXES = {"position": "USING gist (p)", "key": "(k)", "time": "(at)", "id": "(id)"}

# grown: analyzed with a hundredth of its rows. changed: analyzed while f was 0 in every row.
_STATISTICS = ("fresh", "fresh", "fresh", "missing", "grown", "changed")

_STRAY_SHAPES = 20


@dataclass(frozen=True)
class Table:
    name: str
    kind: Kind
    rows: int
    layout: str
    keys: int  # how many values k takes
    strays: bool
    indexes: tuple[str, ...]
    statistics: str
    seed: float

    @property
    def crowding(self) -> int:
        return LAYOUTS[self.layout][2]

    def describe(self) -> str:
        return (
            f"{self.name}: {self.rows:,} rows, {self.layout}{', strays' * self.strays}, "
            f"{self.keys:,} keys, {self.statistics} statistics, "
            f"indexes on {' and '.join(self.indexes) or 'nothing'}"
        )

    def _insert(self, first: int, last: int) -> str:
        x, y, _ = LAYOUTS[self.layout]
        position = "p"
        if self.strays:
            # Shapes lie in one stretch, which a sample can miss. Zero vectors are many.
            start = self.rows // 3
            stretch = f"id BETWEEN {start} AND {start + min(_STRAY_SHAPES, start)}"
            is_stray = stretch if self.kind.side else "id % 10 = 0"
            position = f"CASE WHEN {is_stray} THEN {self.kind.stray} ELSE p END"
        return f"""INSERT INTO {self.name}
            SELECT id, k, 'key ' || k, timestamptz '2024-01-01 00:00+00'
                + id * interval '1 day' / {self.rows},
                {0 if self.statistics == "changed" else "id % 100"}, {position}
            FROM (SELECT id, k, {self.kind.value} AS p FROM
                (SELECT id, 1 + floor(random() * {self.keys})::int AS k, {x} AS x, {y} AS y
                 FROM generate_series({first}, {last}) id) drawn) placed"""

    def statements(self) -> list[str]:
        early = self.rows // 100 + 1 if self.statistics == "grown" else self.rows
        statements = [
            f"""CREATE UNLOGGED TABLE {self.name} (id int, k int, name text, at timestamptz, f int,
                p {self.kind.stray_type if self.strays else self.kind.type})
                WITH (autovacuum_enabled = off)""",
            f"SELECT setseed({self.seed})",
            self._insert(1, early),
            *(f"CREATE INDEX ON {self.name} {_INDEXES[index]}" for index in self.indexes),
        ]
        if self.statistics != "missing":
            statements.append(f"ANALYZE {self.name}")
        if self.statistics == "grown":
            statements.append(self._insert(early + 1, self.rows))
        if self.statistics == "changed":
            statements.append(f"UPDATE {self.name} SET f = id % 100")
        # The first read of a row writes its hint bits, which no timed run should pay for.
        statements.append(f"SELECT count(*) FROM {self.name}")
        return [" ".join(statement.split()) for statement in statements]


def _draw(seed: int, kind: Kind, number: int, scale: float) -> Table:
    name = f"{kind.name}_{number}"
    rng = Random(f"{seed} {name}")
    size = kind.sizes[number]
    rows = max(5, round(size * scale))
    layout = rng.choice(["uniform", *LAYOUTS])
    keys = rng.choice([5, 100, 1000, size])
    strays = rng.random() < 0.25 and bool(kind.stray)
    indexes = [index for index in _INDEXES if rng.random() < (0.6 if index == "position" else 0.35)]
    statistics = rng.choice(_STATISTICS)

    # An index on vectors is approximate. The largest table is for hash joins, and must load fast.
    if not kind.side or size > _SIZES[-1]:
        indexes = [index for index in indexes if index != "position"]
    if size > _SIZES[-1] and statistics != "missing":
        statistics = "fresh"
    return Table(
        name, kind, rows, layout, keys, strays, tuple(indexes), statistics, round(rng.random(), 6)
    )


def draw_tables(seed: int, scale: float) -> list[Table]:
    return [_draw(seed, kind, number, scale) for kind in KINDS for number in range(len(kind.sizes))]
