"""What filtering on a few directions buys a join on the CPU."""

import contextlib
from functools import partial
from pathlib import Path

import numpy as np

from bench import data, peers, report
from bench.data import DataSet
from bench.report import duration
from bench.session import Session, Unavailable
from bench.workloads import NEAREST, PAIRS, Job, Peer
from harness.tables import Array

ROWS = 100_000
FAISS = Peer("FAISS", 10_000)

# The data, and the cosine distance or k. None stands for the vectors of SENTENCES.
CASES = {
    "text": (DataSet("text_small", ROWS, data.text_vectors, vector=True), 0.1),
    "embed": (data.embedded("embed_small", ROWS, 768), 0.1),
    "sentences95": (None, 0.05),
    "sentences90": (None, 0.1),
    "sentences80": (None, 0.2),
    "sentences10": (None, 10),
}


def _first_rows(file: Path, rows: int) -> Array:
    return np.asarray(np.load(file)[:rows])


def real_sentences(file: Path | None) -> DataSet:
    if file is None:
        raise Unavailable("the vectors come from SENTENCES")
    return DataSet("sentences", ROWS, partial(_first_rows, file), vector=True)


def row(session: Session, name: str, sentences: Path | None) -> None:
    source, parameter = CASES[name]
    source = source or real_sentences(sentences)
    job = Job(name, source, NEAREST if isinstance(parameter, int) else PAIRS, parameter, "cosine")
    session.totals(job)
    session.warm_up()
    with session.settings({"gpujoin.device": "cpu"}):
        seconds, figures = session.median(job), session.figures(job)
    with session.settings({"gpujoin.device": "cpu", "gpujoin.debug_disable": "projection"}):
        without = session.time(job)
    peer = ""
    with contextlib.suppress(Unavailable):
        if session.options.peers:
            peer = "; " + report.peer(FAISS.name, *peers.measure(session, job, FAISS), seconds)
    report.row(
        f"projection:{name}",
        report.describe(job),
        result=duration(seconds),
        ran_on=report.ran_on(figures),
        notes=f"without it {duration(without)} ({without / seconds:.1f}x); "
        f"{figures['Filter Arithmetic']}; {figures['Rechecks']:,} rechecks "
        f"for {figures['Pairs']:,} pairs{peer}",
    )
    if session.options.phases:
        report.phases(figures)
