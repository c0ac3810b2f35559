"""Times each generated join in three ways, and lists those where the default is furthest behind."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench import report, rivals
from bench.generated.joins import FIRST_WORDED, Join, draw_join
from bench.generated.tables import Table, draw_tables
from bench.rivals import DEFAULT, FORCED, STOCK, Timing
from bench.session import Session, Unavailable, WrongResult
from harness import build, explain
from harness.libpq import Connection, SqlError

JOINS = FIRST_WORDED + 150
WORST = 10

# In seconds. All ways get the first limit, and the next only if none of them finished.
_LIMITS = (0.1, 0.5, 2.5)

# A default that is cut off gets this many times its bound, to show how far behind it is.
_PATIENCE = 4

_SLICE_LIMIT = 5
_SEARCH_PATH = "SET search_path = generated, public"


@dataclass(frozen=True)
class Outcome:
    join: Join
    timings: dict[str, Timing]

    @property
    def reference(self) -> float:
        """The better of stock and forced. One that was cut off counts with its limit."""
        return min(self.timings[STOCK].best, self.timings[FORCED].best)

    @property
    def ratio(self) -> float:
        return self.timings[DEFAULT].best / self.reference

    @property
    def share_of_bound(self) -> float:
        return self.timings[DEFAULT].best / rivals.bound(self.reference)

    @property
    def is_timed(self) -> bool:
        return any(timing.runs for timing in self.timings.values())


def _load(session: Session, tables: set[Table]) -> None:
    def load(table: Table) -> None:
        with session.server.connect() as db:
            for statement in (_SEARCH_PATH, *table.statements()):
                db.execute(statement)

    session.db.execute("DROP SCHEMA IF EXISTS generated CASCADE; CREATE SCHEMA generated")
    with ThreadPoolExecutor(build.cores()) as pool:
        list(pool.map(load, sorted(tables, key=lambda table: -table.rows)))


def _time(dbs: dict[str, Connection], join: Join) -> Outcome:
    outcome = Outcome(join, {way: Timing() for way in dbs})
    timings = outcome.timings

    def run(way: str, limit: float) -> None:
        timings[way].run(dbs[way], join.sql, limit)
        if join.is_cursor:
            timings[way].rows = None

    for limit in _LIMITS:
        for way in timings:
            finished = [timing.best for timing in timings.values() if timing.runs]
            run(way, min([limit, *(max(_LIMITS[0], 1.2 * best) for best in finished)]))
        if outcome.is_timed:
            break
    else:
        return outcome

    # One slow run may be chance, so a default that looks bad gets more turns, as do its references.
    for _ in range(2):
        if outcome.share_of_bound <= 0.8 and timings[DEFAULT].runs:
            break
        limit = _PATIENCE * rivals.bound(outcome.reference)
        for way, timing in timings.items():
            if timing.runs or (way == DEFAULT and timing.cut_off_at < limit):
                run(way, max(limit, 2 * timing.best) if timing.runs else limit)
    return outcome


def _check(dbs: dict[str, Connection], outcome: Outcome) -> str:
    """Returns how much of the result was compared with stock's."""
    rivals.expect_agreement(outcome.timings)
    if all(timing.rows is not None for timing in outcome.timings.values()):
        return "in full"
    timings = {way: Timing() for way in (STOCK, FORCED)}
    for way, timing in timings.items():
        timing.run(dbs[way], outcome.join.sliced, _SLICE_LIMIT)
    rivals.expect_agreement(timings)
    return "on a slice" if all(timing.runs for timing in timings.values()) else "not at all"


def _show(session: Session, join: Join, with_setup: bool) -> None:
    options = session.options
    print(f"    make bench JOBS=generated SEED={options.seed} JOINS={join.number}", end="")
    print(f" SCALE={options.scale:g}" if options.scale != 1 else "")
    for table in dict.fromkeys(join.tables):
        print(f"    -- {table.describe()}")
        for statement in table.statements() if with_setup else ():
            print(f"    {statement};")
    print(f"    {join.sql};")


def _report(db: Connection, outcome: Outcome) -> None:
    join, timings = outcome.join, outcome.timings
    sign = ">" if not timings[DEFAULT].runs else ""
    nodes = explain.our_nodes(explain.planned(db, join.sql.split(";")[0]))
    verdict = (
        "NO" if outcome.share_of_bound > 1 else "goal" if outcome.ratio <= rivals.GOAL else "yes"
    )
    report.row(
        f"  {join.number}",
        join.what,
        result=f"{sign}{outcome.ratio:.2f}x" if outcome.is_timed else "",
        must_reach=rivals.MUST_REACH,
        goal=f"{rivals.GOAL}x",
        verdict=verdict if outcome.is_timed else "",
        ran_on="a node" if nodes else "its own plan",
        notes="; ".join(f"{way} {timing.describe(timing.best)}" for way, timing in timings.items()),
    )


def rows(session: Session) -> None:
    options = session.options
    tables = draw_tables(options.seed, options.scale)
    drawn = [draw_join(options.seed, number, tables) for number in options.joins or range(JOINS)]
    installed = {"", *session.extensions}
    joins = [join for join in drawn if all(t.kind.needs in installed for t in join.tables)]
    if not joins:
        raise Unavailable("these joins need PostGIS or pgvector")
    _load(session, {table for join in joins for table in join.tables})
    session.warm_up()

    outcomes, checks, failed = [], [], []
    with rivals.connections(session.server, (DEFAULT, FORCED, STOCK), _SEARCH_PATH) as dbs:
        for join in joins:
            try:
                outcome = _time(dbs, join)
                checks.append(_check(dbs, outcome))
                outcomes.append(outcome)
            except (SqlError, WrongResult) as error:
                report.row(f"  {join.number}", f"FAILED: {error}")
                _show(session, join, with_setup=True)
                failed.append(join.number)
                for db in dbs.values():
                    db.execute("SELECT")  # ends the job if the server is gone

        timed = sorted((o for o in outcomes if o.is_timed), key=lambda o: -o.share_of_bound)
        untimed = [outcome for outcome in outcomes if not outcome.is_timed]
        beyond = [outcome.join.number for outcome in timed if outcome.share_of_bound > 1]
        report.row(
            "generated",
            f"{len(timed)} joins of seed {options.seed}; the worst follow",
            result=f"{len(beyond)} over",
            must_reach=rivals.MUST_REACH,
            verdict="NO" if beyond else "yes",
            notes=f"{len(untimed)} too slow in every way, {len(drawn) - len(joins)} skipped; "
            "compared with stock: "
            + ", ".join(f"{checks.count(how)} {how}" for how in sorted(set(checks))),
        )
        for outcome in timed[:WORST] + untimed[:WORST]:
            _report(dbs[DEFAULT], outcome)
            _show(session, outcome.join, with_setup=len(joins) == 1)
    if beyond:
        print(f"  over the bound: JOINS={','.join(map(str, beyond))}")
    if failed:
        raise WrongResult(f"JOINS={','.join(map(str, failed))}")
