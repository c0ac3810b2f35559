"""A server in a control group, or beside a device file that is no GPU.

faults/other_machine.c shows it those files from a folder of the test.
"""

import contextlib
import tempfile
from pathlib import Path

import pytest

from harness import explain
from harness.server import running_server

MB = 1 << 20
SERVICE = "system.slice/postgresql.service"
V1 = "4:memory:/kube/pod/db\n3:cpu,cpuacct:/kube/pod/db\n0::/\n"

# Each allows 256 MB and one core.
GROUPS = {
    "systemd": (
        f"0::/{SERVICE}\n",
        {f"{SERVICE}/memory.max": 256 * MB, f"{SERVICE}/cpu.max": "100000 100000"},
    ),
    "a parent's limit": (
        f"0::/{SERVICE}\n",
        {
            f"{SERVICE}/memory.max": "max",
            "system.slice/memory.max": 256 * MB,
            "system.slice/cpu.max": "50000 100000",
        },
    ),
    "nested in version 1": (
        V1,
        {
            "memory/kube/pod/db/memory.limit_in_bytes": 2**63 - 4096,
            "memory/kube/pod/memory.limit_in_bytes": 256 * MB,
            "cpu/kube/pod/db/cpu.cfs_quota_us": 100000,
            "cpu/kube/pod/db/cpu.cfs_period_us": 100000,
        },
    ),
    "only its own branch mounted": (
        V1,
        {
            "memory/memory.limit_in_bytes": 256 * MB,
            "cpu/cpu.cfs_quota_us": 100000,
            "cpu/cpu.cfs_period_us": 100000,
        },
    ),
}


@pytest.fixture
def machine(tree, monkeypatch):
    """Starts a server that sees these files, and gives a session that has the library."""

    def start(files):
        root = Path(tempfile.mkdtemp(dir=tree.root))
        root.chmod(0o755)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(str(text))
            (root / name).chmod(0o666)
        monkeypatch.setenv("OTHER_MACHINE", str(root))
        monkeypatch.setenv("LD_PRELOAD", str(tree.root / "faults/other-machine.so"))
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        server = stack.enter_context(running_server(tree, {"session_preload_libraries": "gpujoin"}))
        server.create_extensions(optional=False)
        return stack.enter_context(server.connect())

    with contextlib.ExitStack() as stack:
        yield start


def pretend_table(db, name, rows):
    db.execute(
        f"""CREATE TABLE {name} AS SELECT i AS k, point(i, 0) AS p FROM generate_series(1, 100) i;
            ANALYZE {name}; UPDATE pg_class SET reltuples = {rows} WHERE oid = '{name}'::regclass"""
    )


@pytest.mark.parametrize("name", GROUPS)
def test_both_programs_find_the_limits(machine, name):
    membership, limits = GROUPS[name]
    files = {f"sys/fs/cgroup/{path}": text for path, text in limits.items()}
    db = machine({"proc/self/cgroup": membership, **files})
    host = "SELECT units, memory_bytes FROM gpujoin_devices WHERE device = 'cpu'"
    assert db.execute(host) == [(1, 256 * MB)]
    assert db.value("SELECT memory_limit FROM gpujoin_engine") == 128 * MB

    # The backend plans with a quarter of the group's memory.
    pretend_table(db, "t", 3e6)
    query = "SELECT a.k, b.k FROM t a JOIN t b ON a.p <-> b.p <= 1"
    db.set("gpujoin.explain_choice", "on")
    assert not explain.our_nodes(explain.planned(db, query))
    assert "host_memory_limit" in db.notices[-1]
    db.set("gpujoin.host_memory_limit", "4GB")
    assert explain.our_nodes(explain.planned(db, query))


def test_the_planner_learns_that_a_device_file_is_no_gpu(machine):
    db = machine({"dev/nvidiactl": ""})
    db.execute("SET gpujoin.enable_hash_join = on; SET gpujoin.explain_choice = on")
    pretend_table(db, "t", 1e6)

    def expects_gpu():
        db.notices.clear()
        explain.planned(db, "SELECT a.p, b.p FROM t a JOIN t b USING (k)")
        return "needs a GPU" not in "".join(db.notices)

    assert expects_gpu()
    assert not db.value("SELECT bool_or(usable) FROM gpujoin_devices WHERE device = 'gpu'")
    assert not expects_gpu()
