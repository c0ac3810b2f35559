"""make demo: finds the cities that lie within 4 km of each other, and times a plain SQL join."""

import argparse
import os
import sys
import time
from pathlib import Path

from harness import explain
from harness.libpq import Connection, Row
from harness.server import running_server
from harness.tree import private_tree

QUERY = "SELECT * FROM eps_selfjoin('places', 'lon, lat', 4000, metric => 'haversine')"
SHOWN = 10

# PostgreSQL compares every pair, so this join takes only some of the places.
LARGEST = 6000
PLAIN_QUERY = """SELECT a.id, b.id FROM largest a JOIN largest b
  ON a.position <-> b.position <= 0.05 AND a.id < b.id"""

# NVIDIA's driver makes the first, and WSL the second.
GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg")

# Where the table's columns are in a line of GeoNames.
FIELDS = {"id": 0, "name": 1, "lat": 4, "lon": 5, "country": 8, "population": 14}


def leave_out_cuda() -> str | None:
    """It takes minutes to compile, so the build goes without where it can. Returns the reason."""
    if "NVCC" in os.environ:
        return None if os.environ["NVCC"] else "NVCC is empty, so gpujoin was built without CUDA."
    if any(map(os.path.exists, GPU_DEVICE_FILES)):
        return None
    os.environ["NVCC"] = ""
    return "this machine has no NVIDIA GPU and driver, so the demo left CUDA out of its build."


def load(db: Connection, path: Path) -> None:
    db.execute(
        """CREATE TABLE places (id bigint PRIMARY KEY, name text, country text,
                                population bigint, lon float8, lat float8)"""
    )
    records = (line.replace(b"\\", b"\\\\").split(b"\t") for line in path.read_bytes().splitlines())
    db.copy_in(
        f"COPY places ({', '.join(FIELDS)}) FROM STDIN",
        (b"\t".join(record[i] for i in FIELDS.values()) + b"\n" for record in records),
    )
    db.execute("ANALYZE places")


def show_pairs(db: Connection) -> None:
    print(f"{'left_id':>9} {'right_id':>9} {'distance':>11}")
    for left, right, metres, names in db.execute(
        f"""SELECT j.*, format('%s and %s (%s)', a.name, b.name, a.country)
            FROM ({QUERY}) j JOIN places a ON a.id = left_id JOIN places b ON b.id = right_id
            ORDER BY least(a.population, b.population) DESC, left_id, right_id LIMIT {SHOWN}"""
    ):
        print(f"{left:9} {right:9} {metres:9.1f} m  {names}")


def timed(db: Connection, query: str) -> tuple[list[Row], float]:
    """The rows, and the milliseconds from sending the query to having them."""
    start = time.perf_counter()
    rows = db.execute(query)
    return rows, (time.perf_counter() - start) * 1000


def compare_plain_join(db: Connection) -> None:
    db.execute(
        f"""CREATE TABLE largest AS SELECT id, point(lon, lat) AS position FROM places
            ORDER BY population DESC, id LIMIT {LARGEST};
            ANALYZE largest"""
    )
    count = db.value("SELECT count(*) FROM largest")
    print(f"Plain SQL works too. Among only the {count:,} largest places, within 0.05 degrees:\n")
    print(f"{PLAIN_QUERY};\n")
    answers = []
    for label, enabled in (("without gpujoin", False), ("with gpujoin", True)):
        db.set("gpujoin.enable_distance_join", enabled)
        plan = explain.planned(db, PLAIN_QUERY)
        joins = (node for node in explain.nodes(plan) if "Join Type" in node)
        how = next(node.get("Custom Plan Provider", node["Node Type"]) for node in joins)
        rows, milliseconds = timed(db, PLAIN_QUERY)
        print(f"{label:15} {len(rows):7,} pairs in {milliseconds:7,.1f} ms, by {how}")
        answers.append(sorted(rows))
    if answers[0] != answers[1]:
        sys.exit("The two joins gave different pairs.")
    print("\nThe pairs are the same. The table has no index, so a nested loop tries every pair.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cities", type=Path, default="/usr/share/libtimezonemap/ui/cities15000.txt"
    )
    cities = parser.parse_args().cities
    if not cities.is_file():
        parser.error(f"there is no file {cities}")

    no_cuda = leave_out_cuda()
    with private_tree() as tree, running_server(tree, {}) as server, server.connect() as db:
        server.create_extensions(optional=False)
        load(db, cities)
        print(f"\nLoaded {db.value('SELECT count(*) FROM places'):,} places.", end=" ")
        print("Contains data from GeoNames (https://www.geonames.org), CC BY 4.0.\n")

        gpus = db.execute("SELECT usable, reason FROM gpujoin_devices WHERE device = 'gpu'")
        # Joins this small would otherwise be left to the CPU.
        if any(usable for usable, _ in gpus):
            db.set("gpujoin.device", "gpu")
        print(f"{QUERY};\n")
        show_pairs(db)

        [(pairs,)], milliseconds = timed(db, f"SELECT count(*) FROM ({QUERY}) j")
        print(f"\n{pairs:,} pairs within 4,000 m, counted in {milliseconds:.1f} ms.", end=" ")
        print("Those above are the most populous.\n")
        compare_plain_join(db)

        figures = explain.join_figures(db, QUERY)
        print(f"\nDevice: {figures['Device']} ({figures['Device Name']})")
        if figures["Device"] == "cpu":
            print("Why not a GPU:", no_cuda or " ".join(reason for _, reason in gpus))


if __name__ == "__main__":
    main()
