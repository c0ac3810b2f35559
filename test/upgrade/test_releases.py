"""What users stored with a release opens whole after an update, a dump and a restore.

The release is built from its own commit, and the server runs that build until the update.
"""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from every_use import rows_of
from harness import ROOT
from harness.libpq import SqlError
from harness.server import client_environment, running_server
from harness.tree import private_tree
from users_objects import SCHEMA, SETUP, contents, create_objects

RELEASES = {"0.1.0": "8384096"}
INSTALL = "import sys; from harness import build; build.make('install', f'DESTDIR={sys.argv[1]}')"

# gpujoin_distance keeps every result, also for what a join function now refuses.
STORED_DISTANCES = """
    CREATE TABLE measured (id int PRIMARY KEY, lon float8, lat float8, at bigint,
        flat float8 GENERATED ALWAYS AS (gpujoin_distance(point(lon, lat), point(1, 2))) STORED,
        round float8 GENERATED ALWAYS AS
            (gpujoin_distance(point(lon, lat), point(1, 2), 'haversine')) STORED,
        since float8 GENERATED ALWAYS AS (gpujoin_distance(ARRAY[at], ARRAY[0::int8])) STORED);
    INSERT INTO measured SELECT i, 89 * sin(i), 89 * cos(i * i), 1700000000000000000 + i
    FROM generate_series(1, 500) i"""

# By a word of the warning that each must get.
NOW_REFUSED = {
    "metric": "SELECT * FROM eps_selfjoin('measured', 'lon, lat', 1)",
    "lon, lat": "SELECT * FROM eps_count('measured', 'lat, lon', 1, metric => 'haversine')",
    "id_col": "SELECT * FROM knn_selfjoin('two_ids', 'x', 1)",
    "origin": "SELECT * FROM eps_selfjoin('measured', 'at', 1)",
    "WITH": "WITH measured AS (SELECT 1) SELECT * FROM eps_count('measured', 'lon', 1)",
    "duplicate id": "SELECT * FROM eps_count('repeated', 'v', 1, on_invalid => 'skip')",
}
TABLES = """CREATE TABLE two_ids (code int PRIMARY KEY, id int, x int);
            CREATE TABLE repeated (id int, v float8[]);
            INSERT INTO repeated VALUES (1, '{0}'), (2, '{0}'), (1, '{0, 0}')"""


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """Installs the release under a root."""
    source = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "archive", RELEASES[request.param]], cwd=ROOT)
    subprocess.run(["tar", "-xC", source], input=archive, check=True)
    modules = f"{source / 'scripts'}:{os.environ['PYTHONPATH']}"
    environment = {**os.environ, "PYTHONPATH": modules, "NVCC": "", "MAKEFLAGS": ""}
    return lambda root: subprocess.check_call(
        [sys.executable, "-c", INSTALL, root], env=environment, cwd=source
    )


@pytest.fixture
def old_server(release):
    with private_tree(release) as tree, running_server(tree, {}) as server:
        server.create_extensions(optional=False)
        yield server


def install_ours(server, tree):
    """tree is the one that the suites share."""
    for option, pattern in (("pkglibdir", "gpujoin*"), ("sharedir", "extension/gpujoin*")):
        for file in tree.path(option).glob(pattern):
            target = server.tree.path(option) / file.relative_to(tree.path(option))
            target.unlink(missing_ok=True)
            shutil.copy(file, target)


def update(server, tree):
    """Returns the warnings."""
    server.stop(signal.SIGINT)
    install_ours(server, tree)
    server.start()
    with server.connect() as db:
        db.execute("ALTER EXTENSION gpujoin UPDATE")
        return db.notices


def test_update_dump_and_restore(old_server, tree, tmp_path):
    def run(*command):
        subprocess.check_output(command, env=client_environment(old_server.home))

    with old_server.connect() as db:
        db.execute(f"{SETUP}; {STORED_DISTANCES}")
        sources = [*create_objects(db), "SELECT * FROM app.measured"]
    expected = contents(old_server, sources)
    assert all(expected.values())

    assert update(old_server, tree) == []
    assert contents(old_server, sources) == expected

    # A restore computes the generated columns and the materialized views again.
    run("pg_dump", "--no-sync", "-f", tmp_path / "dump")
    with old_server.connect() as db:
        db.execute(f"DROP SCHEMA app, {SCHEMA} CASCADE")
    run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", tmp_path / "dump")
    assert contents(old_server, sources) == expected


def test_the_update_warns_of_each_view_that_now_fails(old_server, tree):
    with old_server.connect() as db:
        db.execute(f"{STORED_DISTANCES}; {TABLES}")
        for number, query in enumerate(NOW_REFUSED.values()):
            db.execute(f"CREATE VIEW v{number} AS {query}; TABLE v{number}")
        db.execute(f"CREATE MATERIALIZED VIEW w AS {NOW_REFUSED['metric']}")
        stored = rows_of(db, "TABLE w")

    *views, materialized = sorted(update(old_server, tree), key=lambda text: "materialized" in text)
    assert "materialized view public.w now fails" in materialized
    with old_server.connect() as db:
        assert rows_of(db, "TABLE w") == stored
        for number, (word, warning) in enumerate(zip(NOW_REFUSED, views, strict=True)):
            assert f"view public.v{number} now fails" in warning
            assert re.search(word, warning), warning
            with pytest.raises(SqlError, match=word):
                db.execute(f"TABLE v{number}")


def test_the_update_warns_of_the_new_defaults_for_postgis(old_server, tree):
    if not old_server.tree.has_extension("postgis"):
        pytest.skip("postgis")
    with old_server.connect() as db:
        db.execute(
            """CREATE EXTENSION postgis;
               CREATE TABLE t AS SELECT 1 AS id, ST_Point(0, 0) AS flat,
                   ST_MakePoint(0, 0, 1) AS solid, ST_Point(0, 0)::geography AS round,
                   ST_MakeEnvelope(0, 0, 1, 1) AS area;
               CREATE VIEW area AS SELECT * FROM eps_count('t', 'area', 1, on_invalid => 'skip');
               CREATE VIEW flat AS SELECT * FROM eps_count('t', 'flat', 1);
               CREATE VIEW named AS SELECT * FROM eps_count('t', 'round', 1, metric => 'haversine');
               CREATE VIEW round AS SELECT * FROM eps_count('t', 'round', 1);
               CREATE VIEW solid AS SELECT * FROM eps_count('t', 'solid', 1)"""
        )
    area, geography, with_z = update(old_server, tree)
    assert re.search(r"(?s)public.area now has other rows.*polygons", area)
    assert re.search(r"(?s)public.round now has other distances.*'haversine'", geography)
    assert re.search(r"(?s)public.solid now fails.*'planar'.*'l2'", with_z)


def test_a_session_with_the_old_library_is_told_to_reconnect(old_server, tree):
    with old_server.connect() as db:
        db.execute("LOAD 'gpujoin'")
        install_ours(old_server, tree)
        with pytest.raises(SqlError, match=r"(?s)55000.*Reconnect"):
            db.execute("ALTER EXTENSION gpujoin UPDATE")
