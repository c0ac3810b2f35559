"""Why a test may be skipped, and what would let it run.

A test gives pytest.skip() a name from REASONS, which a colon and any detail may follow.
"""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple


class Reason(NamedTuple):
    meaning: str
    action: str = ""  # the remedy, if there is one, is to do this
    thing: str = ""  # to this


def _not_installed(extension: str, package: str) -> Reason:
    return Reason(f"{extension} is not installed", "install", package)


_CONTRIB = ("cube", "dblink", "earthdistance", "postgres_fdw")

REASONS = {
    "vector": _not_installed("pgvector", "pgvector"),
    "postgis": _not_installed("PostGIS", "PostGIS"),
    "q3c": _not_installed("Q3C", "Q3C"),
    **{name: _not_installed(name, "PostgreSQL's contrib modules") for name in _CONTRIB},
    "walreceiver": _not_installed("libpqwalreceiver", "libpqwalreceiver"),
    "pg_basebackup": _not_installed("pg_basebackup", "pg_basebackup"),
    "sklearn": _not_installed("scikit-learn", "scikit-learn"),
    "orms": Reason(
        "the Python libraries of the orms suite could not be installed",
        "install",
        "SQLAlchemy, GeoAlchemy2, Django and pgvector-python",
    ),
    "gdal": _not_installed("GDAL, which Django needs,", "GDAL"),
    "icu": Reason("PostgreSQL was built without ICU", "use", "a PostgreSQL with ICU"),
    "gpu": Reason("only a GPU can show it", "use", "DEVICE=gpu"),
    "cities": Reason("DATA has no cities", "give DATA", "cities.csv.gz"),
    "namespaces": Reason("unshare cannot make a PID namespace", "allow", "PID namespaces"),
    "mock": Reason("the mock GPU cannot show it; with DEVICE=gpu the real one does"),
    "example": Reason("the manual's example builds, installs or needs other servers"),
}


def of_regress_test(test: str) -> str:
    """A regress test that needs an extension has that extension's name before its own."""
    return next((name for name in REASONS if test.startswith(f"{name}_")), test)


def unexpected(skips: Counter[str], expected: Collection[str]) -> int:
    return sum(count for name, count in skips.items() if name not in expected)


def table(skips: Counter[str], expected: Collection[str]) -> list[str]:
    """A line for each reason."""
    return [
        f"{'' if name in expected else 'not ok - unexpectedly '}skipped {count} ({name}): "
        + (REASONS[name].meaning if name in REASONS else "scripts/harness/skips.py lacks it")
        for name, count in skips.most_common()
    ]


def summary(skips: Counter[str]) -> str:
    """Such as "653 skipped: install pgvector and PostGIS to run 640 of them"."""
    remedies = []
    for action in dict.fromkeys(reason.action for reason in REASONS.values() if reason.action):
        names = [name for name in REASONS if skips[name] and REASONS[name].action == action]
        if names:
            things = " and ".join(dict.fromkeys(REASONS[name].thing for name in names))
            remedies.append(f"{action} {things} to run {sum(skips[n] for n in names)} of them")
    if skips and not remedies and set(skips) <= set(REASONS):
        remedies.append("none for want of anything on this machine")
    return f"{skips.total()} skipped" + (f": {'; '.join(remedies)}" if remedies else "")
