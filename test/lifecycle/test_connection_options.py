"""A role cannot shed a superuser's setting by naming it when it connects."""

import subprocess

import pytest

from harness.server import client_environment, wait_until

LOAD = "SELECT gpujoin_distance('{1}', '{1}')"


def shown(server, name, options, user="guest"):
    command = ["psql", "-XAtq", "-U", user, "-c", LOAD, "-c", f"SHOW gpujoin.{name}"]
    environment = {**client_environment(server.home), "PGOPTIONS": options}
    return subprocess.check_output(command, env=environment, text=True).split()[-1]


@pytest.mark.parametrize("place", ["ALTER SYSTEM", "ALTER DATABASE postgres", "ALTER ROLE guest"])
@pytest.mark.parametrize(
    ("name", "value"),
    [("host_memory_limit", "64MB"), ("device_memory_limit", "32MB"), ("cpu_threads", "1")],
)
def test_the_configured_value_holds(server, db, place, name, value):
    db.execute("LOAD 'gpujoin'; CREATE ROLE guest LOGIN")
    db.execute(f"{place} SET gpujoin.{name} = '{value}'")
    db.execute("SELECT pg_reload_conf()")
    wait_until(lambda: shown(server, name, "") == value, "the setting")
    for wish in ("0", "1000", "nonsense"):
        assert shown(server, name, f"-c gpujoin.{name}={wish}") == value
    assert shown(server, name, f"-c gpujoin.{name}=0", user="postgres") == "0"
