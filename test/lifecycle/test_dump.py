"""Views, materialized views and SQL functions over every overload survive pg_dump and restore."""

import subprocess

import pytest

from harness.server import client_environment
from users_objects import SCHEMA, SETUP, contents, create_objects

RESTORES = {
    "plain": ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f"],
    "custom": ["pg_restore", "--exit-on-error", "--jobs=2", "-d", "postgres"],
}


@pytest.mark.parametrize("form", RESTORES)
def test_dump_and_restore(server, db, tmp_path, form):
    def run(*command):
        return subprocess.check_output(command, env=client_environment(server.home))

    db.execute(SETUP)
    sources = list(create_objects(db))
    expected = contents(server, sources)
    assert all(expected.values())
    assert not db.execute(
        """SELECT oid::regprocedure FROM pg_proc WHERE proname ~ '^(eps_|knn_|gpujoin_distance$)'
           AND oid NOT IN (SELECT refobjid FROM pg_depend WHERE classid = 'pg_rewrite'::regclass)"""
    ), "an overload is in no view"

    run("pg_dump", "--no-sync", f"--format={form}", "-f", tmp_path / "dump")
    db.execute(f"DROP SCHEMA app, {SCHEMA} CASCADE; DROP TABLE public.small")
    run(*RESTORES[form], tmp_path / "dump")
    assert contents(server, sources) == expected
