"""Shapes whose WKB was changed at random, and which PostGIS still takes, give PostGIS's rows.

MANGLED_ROUNDS in the environment says how many pairs of tables are tried.
"""

import math
import os
import struct

import pytest

import geometries
from differential import NEAREST, THRESHOLD
from geometries import CURVED, FRAMES, INVALID, VALID, Drawing
from harness.libpq import SqlError

KINDS = [k for k in (*VALID, *INVALID, *CURVED, "collection", "gapped") if k != "coast"]
NUMBERS = [0.0, -0.0, 5e-324, 1e-200, 1e17, -1e31, 1e308, math.inf, -math.inf, math.nan]
PAIRS = "SELECT a.id, b.id AS b_id FROM a LEFT JOIN b ON"
PREDICATES = [
    (THRESHOLD, f"{PAIRS} ST_Intersects(a.v, b.v)"),
    (THRESHOLD, f"{PAIRS} ST_Covers(b.v, a.v)"),
]
DISTANCES = [
    (THRESHOLD, f"{PAIRS} ST_DWithin(a.v, b.v, 2)"),
    (THRESHOLD, f"{PAIRS} ST_Distance(a.v, b.v) <= 2"),
    (
        NEAREST,
        """SELECT a.id, n.* FROM a, LATERAL
           (SELECT b.id AS b_id FROM b ORDER BY a.v <-> b.v, b.id LIMIT 3) n""",
    ),
]


def mangled(rng, wkb):
    """Changes a type, a count or a coordinate. Those are found by how their bytes look."""
    wkb = bytearray(wkb)
    words = [struct.unpack_from("<I", wkb, at)[0] for at in range(len(wkb) - 3)]
    small = [at for at, word in enumerate(words) if 0 < word < 200]
    doubles = [at - 7 for at in range(12, len(wkb)) if wkb[at] in (0x3F, 0x40)]
    if doubles and rng.random() < 0.5:
        struct.pack_into("<d", wkb, rng.choice(doubles), rng.choice(NUMBERS))
    elif small:
        at = rng.choice(small)
        struct.pack_into("<I", wkb, at, rng.choice([words[at] - 1, rng.integers(18)]))
    return wkb.hex()


def works(db, statement):
    try:
        db.execute(statement)
    except SqlError:
        return False
    return True


@pytest.mark.parametrize("number", range(int(os.getenv("MANGLED_ROUNDS", "4"))))
def test_mangled_shapes(both, rng, number):
    both.joins.need_extension("postgis")
    db, drawing = both.db, Drawing(rng, FRAMES["lattice"])
    geometries.load(db, "sound", drawing.shapes(len(KINDS), KINDS))
    geometries.load(db, "a", drawing.points(20, 2) + drawing.shapes(number % 2 * 4, VALID))
    sound = [bytes.fromhex(wkb) for (wkb,) in db.execute("SELECT v FROM sound")]
    shapes = [mangled(rng, wkb) for wkb in sound * 2]
    compared = 0
    # PostGIS 3.3 can crash by itself when it fails to hand a shape to GEOS.
    is_robust = db.value("SELECT string_to_array(postgis_lib_version(), '.')::int[] >= '{3,6}'")
    for node, query in DISTANCES + PREDICATES * is_robust:
        both.use_nodes(False)
        db.execute("DROP TABLE IF EXISTS b, kept; CREATE TABLE b (id int, v geometry)")
        db.execute("CREATE TABLE kept (LIKE b)")
        # A predicate may answer otherwise the second time that it meets an invalid shape.
        wanted = "ST_IsValid(v)" if (node, query) in PREDICATES else "true"
        for row, wkb in enumerate(shapes):
            works(
                db,
                f"""DELETE FROM b; INSERT INTO b VALUES ({row}, '{wkb}');
                    SELECT count(*) FROM ({query} OFFSET 0) q;
                    INSERT INTO kept SELECT * FROM b WHERE {wanted}""",
            )
        db.execute("DELETE FROM b; INSERT INTO b TABLE kept; ANALYZE b")
        both.compare(node, query)
        compared += db.value("SELECT count(*) FROM b")
    assert compared > len(shapes)
