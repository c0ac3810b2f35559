"""make demo: finds the cities that lie within 4 km of each other."""

import argparse
import time
from pathlib import Path

from harness.explain import join_figures
from harness.libpq import Connection
from harness.server import running_server
from harness.tree import private_tree

QUERY = "SELECT * FROM eps_selfjoin('places', 'lon, lat', 4000, metric => 'haversine')"
SHOWN = 10

# Where the table's columns are in a line of GeoNames.
FIELDS = {"id": 0, "name": 1, "lat": 4, "lon": 5, "country": 8, "population": 14}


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
    print(f"{'left_id':>9} {'right_id':>9} {'distance':>9}")
    for left, right, metres, names in db.execute(
        f"""SELECT j.*, format('%s and %s (%s)', a.name, b.name, a.country)
            FROM ({QUERY}) j JOIN places a ON a.id = left_id JOIN places b ON b.id = right_id
            ORDER BY least(a.population, b.population) DESC, left_id, right_id LIMIT {SHOWN}"""
    ):
        print(f"{left:9} {right:9} {metres:9.1f}  {names}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cities", type=Path, default="/usr/share/libtimezonemap/ui/cities15000.txt"
    )
    cities = parser.parse_args().cities
    if not cities.is_file():
        parser.error(f"there is no file {cities}")

    with private_tree() as tree, running_server(tree, {}) as server, server.connect() as db:
        server.create_extensions(optional=False)
        load(db, cities)
        print(f"\nLoaded {db.value('SELECT count(*) FROM places'):,} places.", end=" ")
        print("Contains data from GeoNames (https://www.geonames.org), CC BY 4.0.\n")

        # A join this small would otherwise be left to the CPU.
        if db.value("SELECT count(*) FROM gpujoin_devices WHERE device = 'gpu' AND usable"):
            db.set("gpujoin.device", "gpu")
        print(f"{QUERY};\n")
        show_pairs(db)

        start = time.perf_counter()
        pairs = db.value(f"SELECT count(*) FROM ({QUERY}) j")
        milliseconds = (time.perf_counter() - start) * 1000
        figures = join_figures(db, QUERY)
        print(f"\n{pairs:,} pairs in {milliseconds:.1f} ms; those above are the most populous.")
        print(f"Device: {figures['Device']} ({figures['Device Name']})")


if __name__ == "__main__":
    main()
