"""Seeded tables of lines and polygons, and of points that lie where rounding matters.

Shapes are drawn on a lattice, so that many share corners and edges, and then moved into a frame.
"""

import math

import numpy as np

from harness.libpq import literal

SIDE = 40

# The angle, the scale and the offset by which the lattice is placed.
FRAMES = {
    "lattice": (0.0, 1.0, (0.0, 0.0)),
    "far": (0.3, 7.1, (583000.1, 4507000.3)),
    "tiny": (1.1, 1e-6, (-73.9, 40.7)),
}
GLOBES = {
    "town": (0.3, 1e-4, (2.3, 48.8)),
    "antimeridian": (0.0, 0.25, (175.0, -20.0)),
    "pole": (0.0, 0.2, (-3.0, 79.0)),
    "continents": (0.1, 2.0, (-40.0, -45.0)),
}

SIMPLE = ("point", "line", "long line", "box", "star", "coast", "holed")
VALID = (*SIMPLE, "points", "lines", "islands", "raised", "stutter")
ODD = (*VALID, "collection", "empty", "null")
INVALID = ("bow tie", "stray hole", "two holes", "overlapping", "wound twice", "no length", "flat")
CURVED = ("arc", "disc")

# Settings under which a few dozen shapes are cut into partitions, or dealt to two devices.
LAYOUTS = {
    "small device": "SET gpujoin.debug_devices = 1; SET gpujoin.device_memory_limit = '320kB'",
    "two devices": "SET gpujoin.debug_devices = 2",
}


def point_texts(places):
    return [f"POINT({x!r} {y!r})" for x, y in places.tolist()]


class Drawing:
    def __init__(self, rng, frame):
        self.rng = rng
        self.angle, self.scale, self.offset = frame
        self.edges = []

    def place(self, corners):
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.asarray(corners, float) @ [[cos, sin], [-sin, cos]] * self.scale + self.offset

    def chain(self, corners, z=""):
        placed = self.place(corners).tolist()
        self.edges += zip(placed, placed[1:] or placed, strict=False)
        return "(" + ",".join(f"{x!r} {y!r}{z}" for x, y in placed) + ")"

    def ring(self, corners):
        corners = list(corners)[:: self.rng.choice([1, -1])]
        return self.chain([*corners, corners[0]])

    def box(self, at, width, height):
        return self.ring(at + np.array([(0, 0), (width, 0), (width, height), (0, height)]))

    def walk(self, at, steps, stride):
        moves = self.rng.integers(-2, 3, (steps, 2)) * stride
        moves[0] = stride, 0
        corners = np.clip(at + np.cumsum([(0, 0), *moves], axis=0), -4, SIDE + 8)
        return corners[[True, *np.diff(corners, axis=0).any(axis=1)]]

    def track(self, at):
        """A line that sprawls, since it goes along two sides of its box and comes back."""
        steps = [(1, 0)] * 60 + [(0, 1)] * 60 + [(0.1, -1)] * 60
        return at - 15 + np.cumsum(steps + self.rng.uniform(-0.3, 0.3, (180, 2)), axis=0) / 2

    def star(self, at, corners, radius):
        angles = np.linspace(0, 2 * math.pi, corners, endpoint=False)
        radii = radius * self.rng.uniform(0.6, 1, (corners, 1))
        return self.ring(at + radii * np.column_stack([np.cos(angles), np.sin(angles)]))

    def draw(self, kind):
        """The text of one shape, or None."""
        rng, box, chain = self.rng, self.box, self.chain
        at = rng.integers(0, SIDE, 2)

        def scattered(count):
            return [np.array(divmod(i, 10)) * 4 for i in rng.choice(100, count, replace=False)]

        def holed():
            return f"({box(at, 7, 7)},{box(at + 1, 5, 5)})"

        return {
            "point": lambda: f"POINT{chain([at])}",
            "line": lambda: f"LINESTRING{chain(self.walk(at, rng.integers(1, 5), 1))}",
            "long line": lambda: f"LINESTRING{chain(self.walk(at, rng.integers(8, 150), 0.5))}",
            "track": lambda: f"LINESTRING{chain(self.track(at))}",
            "box": lambda: f"POLYGON({box(at, *rng.integers(1, 5, 2))})",
            "star": lambda: f"POLYGON({self.star(at, rng.integers(3, 19), 3)})",
            "coast": lambda: f"POLYGON({self.star(at, rng.integers(60, 700), 7)})",
            "holed": lambda: f"POLYGON{holed()}",
            "points": lambda: f"MULTIPOINT({','.join(chain([p]) for p in scattered(12))})",
            "lines": lambda: (
                "MULTILINESTRING(" + ",".join(chain(self.walk(p, 2, 1)) for p in scattered(3)) + ")"
            ),
            "islands": lambda: (
                f"MULTIPOLYGON({holed()},({box(at + 2, 2, 2)}))"
                if rng.random() < 0.5
                else f"MULTIPOLYGON({','.join(f'({box(p, 2, 1)})' for p in scattered(20))})"
            ),
            "raised": lambda: f"LINESTRING ZM{chain(self.walk(at, 3, 1), ' 500 7')}",
            "stutter": lambda: f"LINESTRING{chain(self.walk(at, 9, 1).repeat(2, axis=0))}",
            "collection": lambda: (
                f"GEOMETRYCOLLECTION({self.draw('point')},"
                f"GEOMETRYCOLLECTION({self.draw('holed')},{self.draw('line')}))"
            ),
            "gapped": lambda: (
                f"GEOMETRYCOLLECTION({self.draw('point')},LINESTRING EMPTY,{self.draw('box')})"
            ),
            "empty": lambda: rng.choice(["POLYGON EMPTY", "POINT EMPTY", "MULTILINESTRING EMPTY"]),
            "null": lambda: None,
            "bow tie": lambda: (
                f"POLYGON({self.ring(at + np.array([(0, 0), (6, 4), (6, 0), (0, 4)]))})"
            ),
            "stray hole": lambda: f"POLYGON({box(at, 3, 3)},{box(at + rng.choice([2, 5]), 3, 3)})",
            "two holes": lambda: (
                f"POLYGON({box(at, 8, 8)},{box(at + 1, 4, 4)},{box(at + 3, 4, 4)})"
            ),
            "overlapping": lambda: f"MULTIPOLYGON(({box(at, 4, 4)}),({box(at + 2, 4, 4)}))",
            "wound twice": lambda: (
                "POLYGON("
                + self.ring(
                    at + np.array([(0, 0), (6, 0), (6, 6), (2, 6), (2, 2), (8, 2), (8, 8), (0, 8)])
                )
                + ")"
            ),
            "no length": lambda: f"LINESTRING{chain([at, at])}",
            "flat": lambda: f"POLYGON({self.ring(at + np.array([(0, 0), (3, 0), (5, 0)]))})",
            "arc": lambda: f"CIRCULARSTRING{chain(at + np.array([(0, 0), (2, 3), (6, 0)]))}",
            "disc": lambda: (
                f"CURVEPOLYGON(CIRCULARSTRING{chain(at + np.array([(0, 0), (4, 0), (0, 0)]))})"
            ),
        }[kind]()

    def hard_point(self, radius):
        """On a corner, on an edge or at the radius from one, or a rounding step from there."""
        rng = self.rng
        start, end = np.array(self.edges[rng.integers(len(self.edges))])
        point = start + (end - start) * rng.choice([0, 0.5, rng.random()])
        if rng.random() < 0.4 and (length := math.dist(start, end)) > 0:
            point += (end - start)[::-1] * [1, -1] / length * radius * rng.choice([1, -1])
        return np.nextafter(point, point + rng.integers(-1, 2, 2))

    def points(self, count, radius):
        hard = [self.hard_point(radius) for _ in range(count // 2)]
        lattice = self.place(self.rng.integers(0, SIDE + 6, (count // 4, 2)))
        return point_texts(np.vstack([hard, lattice])) + self.loose_points(count // 4)

    def loose_points(self, count):
        return point_texts(self.place(self.rng.uniform(-2, SIDE + 6, (count, 2))))

    def shapes(self, count, kinds):
        return [self.draw(kinds[i % len(kinds)]) for i in range(count)]


def load(db, table, texts, sql_type="geometry"):
    """The table has the columns id, v, tenant, t and radius, the last in steps of the lattice."""
    array = f"ARRAY[{', '.join(map(literal, texts))}]::text[]"
    db.execute(
        f"""DROP TABLE IF EXISTS {table}; SET client_min_messages = warning;
            CREATE TABLE {table} AS
            SELECT id::int, text::geometry::{sql_type} AS v, id::int % 3 AS tenant,
                   id::int * 7 % 50 AS t, id % 4 * 0.5::float8 AS radius
            FROM unnest({array}) WITH ORDINALITY AS texts (text, id);
            ANALYZE {table}; RESET client_min_messages"""
    )
