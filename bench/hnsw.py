"""The index beside pgvector's HNSW: the time of a search, and how much of the truth it finds."""

import statistics
from pathlib import Path

import numpy as np

from bench import data, projection, report
from bench.report import duration
from bench.session import Session
from harness.libpq import literal
from harness.tables import Array

DATA_SETS = ("text", "sentences")
K = 10
SEARCHES = 100
TIE = 1e-6

# The settings of each way to search. An iterative scan goes on until enough rows pass a filter.
SEARCHES_BY_METHOD: dict[str, list[dict[str, object]]] = {
    "gpujoin": [{}],
    "hnsw": [
        {"hnsw.ef_search": 40},
        {"hnsw.ef_search": 200},
        {"hnsw.ef_search": 200, "hnsw.iterative_scan": "relaxed_order"},
    ],
}
COLUMNS = {"gpujoin": "v", "hnsw": "v vector_cosine_ops"}


def _search(session: Session, points: Array, one_in: int) -> str:
    """For vectors that are left out of the table, among the rows whose ids divide by one_in."""
    held = points[SEARCHES:]
    closeness = points[:SEARCHES] @ held[-SEARCHES % one_in :: one_in].T
    times, found = [], 0
    for value, near in zip(points[:SEARCHES], closeness, strict=True):
        seconds, rows = session.run(
            f"""SELECT id FROM searched WHERE id % {one_in} = 0 OR {one_in} = 1
                ORDER BY v <=> {literal(str(value.tolist()))} LIMIT {K}"""
        )
        times.append(seconds)
        found += sum(points[row] @ value >= np.partition(near, -K)[-K] - TIE for (row,) in rows)
    return f"{duration(statistics.median(times))} for {found / K / SEARCHES:.1%}"


def rows(session: Session, name: str, sentences: Path | None) -> None:
    session.need("vector")
    source = data.TEXT if name == "text" else projection.real_sentences(sentences)
    points = session.table(source).points
    session.db.execute(
        f"""CREATE UNLOGGED TABLE searched AS SELECT * FROM {source.name} WHERE id >= {SEARCHES};
            ALTER TABLE searched SET (parallel_workers = 15); ANALYZE searched; LOAD 'gpujoin';
            SET maintenance_work_mem = {2 * points.nbytes // 1024 + 65536}"""
    )
    for method, ways in SEARCHES_BY_METHOD.items():
        built, _ = session.run(f"CREATE INDEX way ON searched USING {method} ({COLUMNS[method]})")
        for settings in ways:
            with session.settings({"enable_seqscan": "off", **settings}):
                notes = [_search(session, points, one_in) for one_in in (1, 100)]
            report.row(
                f"hnsw:{name}",
                " ".join([method, *map(str, settings.values())]),
                notes=f"{notes[0]} of the true {K}; under a filter that keeps 1%, {notes[1]}; "
                f"built in {duration(built)}",
            )
        session.db.execute("DROP INDEX way")
    session.db.execute("DROP TABLE searched; RESET maintenance_work_mem")
