"""Whatever is done to an index's file, a statement gives the right rows or names the damage.

DAMAGED_FILES in the environment says how many are tried.
"""

import itertools
import os
import signal

import pytest

from harness.libpq import SqlError
from harness.server import running_server
from indexed import expect_same, nearest, random_array

DIMS, PAGE = 200, 8192
FILES = int(os.getenv("DAMAGED_FILES", "42"))
SETTINGS = {"ignore_checksum_failure": "on", "autovacuum": "off", "statement_timeout": "60s"}

# The log of such an index has free pages, dead entries and tombstones.
CREATE = """CREATE TABLE {t} (id int, v float4[]); CREATE INDEX {t}_v ON {t} USING gpujoin (v);
            INSERT INTO {t} SELECT id, CASE WHEN id % 9 > 0 THEN {array} END
            FROM generate_series(1, 90) id"""
CHURN = (
    "DELETE FROM {t} WHERE id % 2 = 0",
    "VACUUM {t}",
    "DELETE FROM {t} WHERE id IN (51, 77)",
    "VACUUM {t}",
)
WRITES = (
    "INSERT INTO {t} SELECT id, {array} FROM generate_series(100, 160) id",
    "DELETE FROM {t} WHERE id % 3 > 0",
    "VACUUM {t}",
)


def pages(content):
    return len(content) // PAGE


def flip_a_bit(rng, content, _):
    content[rng.integers(len(content))] ^= 1 << rng.integers(8)


def change_a_field(rng, content, _):
    """In a page's header or its links, or in the metapage's own fields."""
    within = rng.choice([*range(10, 20), *range(24, 112, 4), *range(PAGE - 16, PAGE)])
    page = rng.integers(pages(content)) * (rng.random() < 0.9)
    content[page * PAGE + within] = rng.choice([0, 1, 2, 3, 16, 255, rng.integers(256)])


def change_a_link(rng, content, _):
    at = rng.integers(1, pages(content)) * PAGE + PAGE - 8
    content[at : at + 4] = int(rng.integers(-1, pages(content) + 2) % 2**32).to_bytes(4, "little")


def overwrite_a_sector(rng, content, _):
    at = rng.integers(len(content) // 512) * 512
    content[at : at + 512] = rng.bytes(512) if rng.random() < 0.5 else bytes(512)


def zero_a_page(rng, content, _):
    at = rng.integers(pages(content)) * PAGE
    content[at : at + PAGE] = bytes(PAGE)


def misplace_a_page(rng, content, other):
    """One of its own, or the same one of another index."""
    to, source = rng.integers(pages(content), size=2) * PAGE
    content[to : to + PAGE] = (other[to:] if rng.random() < 0.5 else content[source:])[:PAGE]


def cut_it_short(rng, content, _):
    del content[rng.integers(pages(content)) * PAGE :]


DAMAGES = (
    flip_a_bit,
    change_a_field,
    change_a_link,
    overwrite_a_sector,
    zero_a_page,
    misplace_a_page,
    cut_it_short,
)


def is_refused(action, *arguments):
    try:
        action(*arguments)
    except SqlError as error:
        # PostgreSQL itself refuses a page that is missing, or has a bad header.
        assert "REINDEX" in str(error) or error.sqlstate == "XX001"  # noqa: PT017
        return True
    return False


@pytest.mark.parametrize("cache", [0, "1kB"], ids=["cached", "uncached"])
def test_damage(tree, device, rng, cache):
    settings = {**SETTINGS, "gpujoin.device": device, "gpujoin.cache_memory_limit": cache}
    tables = [f"t{number}" for number in range(FILES)]

    def sql(text, table):
        return text.format(t=table, array=random_array(DIMS))

    with running_server(tree, settings) as server:
        server.create_extensions(optional=False)
        with server.connect() as db:
            for table in tables:
                for statement in (CREATE, *CHURN):
                    db.execute(sql(statement, table))
            files = [
                server.data / db.value(f"SELECT pg_relation_filepath('{t}_v')") for t in tables
            ]
        server.stop(signal.SIGINT)
        other = files[-1].read_bytes()
        for file, damage in zip(files, itertools.cycle(DAMAGES)):
            content = bytearray(sound := file.read_bytes())
            damage(rng, content, other)
            file.write_bytes(content)
            other = sound
        server.start()

        refusals = 0
        for table, damage in zip(tables, itertools.cycle(DAMAGES)):
            print(table, damage.__name__)
            with server.connect() as db:
                for statement in ("SELECT", *WRITES):
                    refusals += is_refused(db.execute, sql(statement, table))
                    refusals += is_refused(expect_same, db, nearest(table, DIMS))
                db.execute(f"REINDEX TABLE {table}")
                assert expect_same(db, nearest(table, DIMS))
        assert refusals > FILES
        assert "terminated by signal" not in server.log.read_text()
