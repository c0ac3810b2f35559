"""Sends SQLsmith's random queries to a server with the nodes forced, for a number of seconds.

It fails if the server crashes, or if a query raises an internal error that it does not raise with
the nodes off. PG_CONFIG should be that of scripts/build-cassert.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness.libpq import SqlError
from harness.server import Server, client_environment, running_server
from harness.tree import private_tree

SETTINGS: dict[str, object] = {
    "shared_preload_libraries": "gpujoin",
    "gpujoin.force": "on",
    "gpujoin.enable_hash_join": "on",
    "gpujoin.device": "cpu",
    "logging_collector": "on",
    "log_destination": "jsonlog",
    "log_rotation_size": 0,
}

# SQLsmith seldom writes a distance itself, so the views bring them into its queries.
SCHEMA = """
    CREATE EXTENSION gpujoin;
    CREATE TABLE a (id int PRIMARY KEY, tenant int, name text, p point, v real[]);
    INSERT INTO a SELECT i, nullif(i % 5, 0), 'n' || i % 7, point(i % 7, i * i % 11),
                         ARRAY[i % 3, i % 5, i % 11] FROM generate_series(1, 60) i;
    INSERT INTO a VALUES (0, 1, NULL, NULL, NULL);
    CREATE INDEX ON a USING gpujoin (v);
    CREATE TABLE b (LIKE a) PARTITION BY HASH (id);
    CREATE TABLE b0 PARTITION OF b FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE b1 PARTITION OF b FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO b SELECT * FROM a WHERE id % 3 <> 1;
    ANALYZE;
    CREATE VIEW near AS SELECT a.id, b.id AS other, b.name, b.p FROM a JOIN b ON a.p <-> b.p <= 1;
    CREATE VIEW maybe_near AS SELECT a.id, b.tenant, b.v FROM a LEFT JOIN b
        ON gpujoin_distance(a.v, b.v) < 2 AND a.tenant = b.tenant;
    CREATE VIEW alone AS SELECT * FROM a
        WHERE NOT EXISTS (SELECT FROM b WHERE a.p <-> b.p < 1 AND a.id <> b.id);
    CREATE VIEW nearest AS SELECT b.id, n.* FROM b, LATERAL
        (SELECT a.name, gpujoin_distance(a.v, b.v) AS d FROM a ORDER BY d LIMIT 2) n;
    CREATE VIEW looked_up AS SELECT id, tenant,
        (SELECT b.name FROM b ORDER BY a.p <-> b.p LIMIT 1) AS name,
        (SELECT count(*) FROM b WHERE a.p <-> b.p <= 2) AS crowd FROM a;
    CREATE VIEW ranked AS SELECT * FROM (
        SELECT a.id, b.name, row_number() OVER (PARTITION BY a.id ORDER BY a.p <-> b.p) AS place
        FROM a, b) r WHERE place <= 2;
    CREATE VIEW searched AS SELECT * FROM a ORDER BY gpujoin_distance(v, ARRAY[1, 2, 3]) LIMIT 5;
    CREATE VIEW pairs AS SELECT * FROM eps_selfjoin('a', 'p', 1);
    CREATE ROLE smith LOGIN;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO smith"""

INTERNAL = "XX000"


def fails(server: Server, statement: str, nodes: str) -> bool:
    with server.connect() as db:
        db.execute(
            f"""BEGIN; SET LOCAL ROLE smith; SET LOCAL statement_timeout = '5s';
                SET LOCAL gpujoin.enable_distance_join = {nodes};
                SET LOCAL gpujoin.enable_hash_join = {nodes};
                SET LOCAL enable_indexscan = {nodes}"""
        )
        try:
            db.execute(statement)
        except SqlError as error:
            return INTERNAL in str(error)
    return False


def is_ours(server: Server, statement: str) -> bool:
    """Which rows TABLESAMPLE draws may decide it, so both plans get the same few samples."""
    variants = {
        re.sub(r"tablesample \w+ \([\d.]+\)", rf"\g<0> repeatable ({seed})", statement)
        for seed in range(10)
    }
    return any(fails(server, sql, "on") and not fails(server, sql, "off") for sql in variants)


def findings(server: Server, log: Path) -> list[str]:
    """Each crash, and the shortest statement for each internal error."""
    entries = [json.loads(line) for line in log.read_text(errors="replace").splitlines()]
    crashes = [
        f"{entry['message']}\n{entry.get('detail')}"
        for entry in entries
        if "terminated by signal" in entry["message"]
    ]
    shortest: dict[str, str] = {}
    for entry in sorted(entries, key=lambda entry: len(entry.get("statement", ""))):
        if entry.get("state_code") == INTERNAL and "statement" in entry:
            shortest.setdefault(entry["message"], entry["statement"])
    states = Counter(entry.get("state_code") for entry in entries if "statement" in entry)
    print(f"{states.total()} statements failed, {states[INTERNAL]} with an internal error")
    return crashes + [
        f"{message}\n{statement}"
        for message, statement in shortest.items()
        if is_ours(server, statement)
    ]


def main() -> None:
    seconds, seed = sys.argv[1:]
    with private_tree() as tree, running_server(tree, SETTINGS) as server:
        with server.connect() as db:
            db.execute(SCHEMA)
            log = server.data / db.value("SELECT pg_current_logfile('jsonlog')")
        smith = subprocess.run(
            ["timeout", seconds, "sqlsmith", "--verbose", "--exclude-catalog", f"--seed={seed}"],
            env=client_environment(server.home) | {"PGUSER": "smith", "PGDATABASE": "postgres"},
            capture_output=True,
            text=True,
            check=False,
        )
        progress = [line for line in smith.stderr.splitlines() if line.startswith("queries:")]
        if not progress:
            sys.exit(f"SQLsmith reported no queries:\n{smith.stderr[-1000:]}")
        print(progress[-1])
        sys.exit("\n\n".join(findings(server, log)) or None)


if __name__ == "__main__":
    main()
