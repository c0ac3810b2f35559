"""What loading the library does to queries that do not mention it."""

import itertools
import re
import statistics
import subprocess

from bench import data, peers, report
from bench.report import duration
from bench.session import Session, WrongResult, expect_same
from bench.workloads import NEAR_THE_LINE, Unchanged
from harness import build, explain
from harness.server import Server, client_environment, running_server

# Many short rounds, because the machine's speed drifts by more than the loss that is allowed.
_PGBENCH_ROUNDS = 200


def query_row(session: Session, query: Unchanged) -> None:
    job = query.job
    session.need("vector" if job.data.vector else "postgis")
    if job.data.postgis:
        session.index_points(job.data)
    expected = session.totals(job)
    session.go_cold()
    session.db.execute("LOAD 'gpujoin'")
    # PostgreSQL's own plan for some of these would run for days.
    if not explain.our_nodes(explain.planned(session.db, query.sql), query.node):
        raise WrongResult(f"the planner did not choose {query.node}")
    limit: dict[str, object] = {"statement_timeout": "60s"}
    with session.settings(limit):
        cold = session.run(query.sql)
    session.warm_up()
    with session.settings(limit):
        plan = explain.analyze(session.db, query.sql, session.options.phases)
        runs = [session.run(query.sql) for _ in range(3)]
    for _, (totals,) in (cold, *runs):
        for theirs, ours in zip(totals, expected, strict=False):
            peers.expect_close("the query", theirs, ours)
    seconds = statistics.median(seconds for seconds, _ in runs)

    figure, notes = seconds, ""
    show = duration if query.in_seconds else "{}x".format
    if not query.in_seconds:
        function = session.median(job)
        figure = seconds / function
        notes = f"{figure:.2f}x the function's {duration(function)}"
    elif session.options.peers:
        theirs, sampled = peers.measure(session, job, job.peers[0])
        notes = report.peer(job.peers[0].name, theirs, sampled, seconds)
    verdict = report.verdict(figure, query.must_reach, query.goal)
    figures = explain.join_node(plan, query.node)
    report.row(
        query.name,
        f"job {job.name} as unchanged SQL",
        result=duration(seconds),
        cold=duration(cold[0]),
        must_reach=show(query.must_reach),
        goal=show(query.goal),
        verdict=verdict if session.options.scale == 1 else "",
        ran_on=report.ran_on(figures),
        notes=notes,
    )
    if session.options.phases:
        report.phases(figures)


def _pgbench(server: Server, *arguments: str) -> str:
    return subprocess.check_output(
        ["pgbench", *arguments],
        env=client_environment(server.home),
        stderr=subprocess.STDOUT,
        text=True,
    )


def _lookups_per_second(server: Server) -> float:
    clients = str(max(1, build.cores() // 4))
    output = _pgbench(server, "--select-only", "-n", "-c", clients, "-j", clients, "-t", "1000")
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def pgbench(session: Session) -> None:
    """Two servers take turns, so that a change in the machine's load falls on both."""
    tree = session.server.tree
    with (
        running_server(tree, {}) as plain,
        running_server(tree, {"shared_preload_libraries": "gpujoin"}) as loaded,
    ):
        for server in (plain, loaded):
            _pgbench(server, "--initialize", "--scale=2")
        rounds = []
        for turn in range(_PGBENCH_ROUNDS):
            order = (plain, loaded) if turn % 2 else (loaded, plain)
            rates = {server: _lookups_per_second(server) for server in order}
            rounds.append((rates[plain], rates[loaded]))
        if loaded.engines():
            raise WrongResult("pgbench started the engine")
    losses = [1 - after / before for before, after in rounds]
    low, _, high = statistics.quantiles(losses)
    report.row(
        "pgbench",
        "pgbench -S, loss from preloading",
        result=f"{statistics.median(losses):.1%}",
        must_reach="2%",
        verdict=report.verdict(statistics.median(losses), 0.02, -1),
        notes=f"quartiles {low:.1%} and {high:.1%}, of about {rounds[0][0]:,.0f} tps; no engine",
    )


def unharmed(session: Session) -> None:
    """Joins near the size at which the engine begins to pay, with the nodes allowed and without."""
    session.need("postgis")
    session.index_points(data.UNIF2D)
    session.warm_up()
    for name, template, sizes in NEAR_THE_LINE:
        for rows in sizes:
            query = template.format(f"(SELECT * FROM unif2d WHERE id < {rows})")
            times: dict[str, list[float]] = {"on": [], "off": []}
            results = []
            for allowed in itertools.cycle(("on", "off")):
                with session.settings({"gpujoin.enable_distance_join": allowed}):
                    seconds, (totals,) = session.run(query)
                times[allowed].append(seconds)
                results.append(totals)
                expect_same(totals, results[0])
                # Short queries get more turns, as they suffer more from chance.
                if len(times["off"]) >= 9 and sum(times["on"] + times["off"]) > 0.5:
                    break
            ours, stock = min(times["on"]), min(times["off"])
            nodes = explain.our_nodes(explain.analyze(session.db, query, timing=False))
            report.row(
                "unharmed",
                name.format(f"{rows:,}"),
                result=f"{ours / stock:.2f}x",
                must_reach="1.1x",
                verdict=report.verdict(ours / stock, 1.1),
                ran_on=report.ran_on(nodes[0] if nodes else {}),
                notes=f"{duration(ours)}; without the nodes {duration(stock)}",
            )
