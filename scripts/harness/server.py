"""A throw-away server of a private tree. It listens on a socket of its own and not on TCP."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from harness import build
from harness.libpq import Connection, SqlError
from harness.tree import Tree, server_account

_PR_SET_PDEATHSIG = 1
_OPTIONAL_EXTENSIONS = ("cube", "dblink", "earthdistance", "vector", "postgis", "q3c")

_SETTINGS: dict[str, object] = {
    "listen_addresses": "",
    "port": 5432,
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "autovacuum": "off",
    "jit": "off",
    "max_worker_processes": 40,
    "max_parallel_workers": 32,
}


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.01)


def processes() -> dict[int, tuple[str, int]]:
    """The name and the parent of each live process."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            head, tail = (entry / "stat").read_text().rsplit(")", 1)
            state, parent = tail.split()[:2]
            if state != "Z":
                found[int(entry.name)] = (head.split("(", 1)[1], int(parent))
    return found


def environment_without_postgres() -> dict[str, str]:
    """Ours, less whatever could lead a client to another server."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PG") or name == "PG_CONFIG"
    }


def client_environment(home: Path) -> dict[str, str]:
    """An environment in which psql and its like reach the server that lives there."""
    return {
        **environment_without_postgres(),
        "PATH": f"{build.pg_config('bindir')}:{os.environ['PATH']}",
        "PGHOST": str(home),
        "PGPORT": "5432",
        "PGUSER": "postgres",
        "PGDATABASE": "postgres",
    }


def can_stream(tree: Tree) -> bool:
    return (tree.path("pkglibdir") / "libpqwalreceiver.so").exists()


class Server:
    def __init__(self, tree: Tree, home: Path, settings: Mapping[str, object]) -> None:
        self.tree = tree
        self.home = home
        self.data = home / "data"
        self.log = home / "server.log"
        self._settings = {**_SETTINGS, "unix_socket_directories": home, **settings}
        self._process: subprocess.Popen[bytes] | None = None

    def _as_owner(self) -> tuple[list[str], dict[str, Any]]:
        """What to put before a command, and to give Popen, to run it as the server's user."""
        if account := server_account():
            return [], {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        return [], {}

    def _launch(self, program: str, *arguments: str) -> "subprocess.Popen[bytes]":
        environment = {**environment_without_postgres(), "HOME": str(self.home), "LC_ALL": "C"}
        if (projections := self.tree.path("sharedir") / "proj").is_dir():
            environment["PROJ_DATA"] = str(projections)
        if account := server_account():
            os.chown(self.home, account.pw_uid, account.pw_gid)
        prefix, identity = self._as_owner()
        prctl = ctypes.CDLL(None).prctl
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [*prefix, self.tree.path("bindir") / program, "-D", self.data, *arguments],
                cwd=self.home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # The server stops even if we are killed outright.
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGQUIT)),
                **identity,
            )

    def initialize(self) -> None:
        options = ("--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale")
        if self._launch("initdb", "--no-sync", *options).wait() != 0:
            raise RuntimeError(f"initdb failed:\n{self.log.read_text()}")
        self._configure(self._settings)

    def initialize_as_standby(self, primary: "Server") -> None:
        """Copies a primary that is shut down, and will follow it if this PostgreSQL can."""
        subprocess.check_call(["cp", "-a", primary.data, self.data])
        (self.data / "standby.signal").touch()
        source = f"host={primary.home} port=5432 user=postgres" if can_stream(self.tree) else ""
        self._configure({**self._settings, "primary_conninfo": source})

    def _configure(self, settings: Mapping[str, object]) -> None:
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self) -> None:
        process = self._process = self._launch("postgres")

        def ready() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")
            with contextlib.suppress(SqlError), self.connect():
                return True
            return False

        wait_until(ready, "the server to start")

    def stop(self, how: signal.Signals = signal.SIGQUIT) -> None:
        """SIGINT is a fast shutdown, and SIGQUIT an immediate one."""
        if self._process:
            if self._process.poll() is None:
                os.kill(self.postmaster(), how)
            self.wait()

    def wait(self) -> None:
        """For a server that has been told to stop."""
        assert self._process
        self._process.wait(60)
        self._process = None

    def postmaster(self) -> int:
        assert self._process
        return self._process.pid

    def connect(self, database: str = "postgres") -> Connection:
        return Connection(self.home, database=database)

    def create_extensions(self, optional: bool = True) -> list[str]:
        """gpujoin, and those that the tests use and this PostgreSQL has."""
        names = [n for n in _OPTIONAL_EXTENSIONS if optional and self.tree.has_extension(n)]
        with self.connect() as db:
            for name in ("gpujoin", *names):
                db.execute(f"CREATE EXTENSION {name}")
        return names

    def descendants(self) -> dict[int, str]:
        """The postmaster and every process below it, with their names."""
        table, postmaster = processes(), self.postmaster()

        def ours(pid: int) -> bool:
            return pid == postmaster or (pid in table and ours(table[pid][1]))

        return {pid: name for pid, (name, _) in table.items() if ours(pid)}

    def engines(self) -> list[int]:
        return [pid for pid, name in self.descendants().items() if name == "gpujoin-engine"]


@contextlib.contextmanager
def empty_server(
    tree: Tree, settings: Mapping[str, object], kind: type[Server] = Server
) -> Iterator[Server]:
    """Has its home, and so its address, but no data yet."""
    home = Path(tempfile.mkdtemp(prefix="server-", dir=tree.root))
    server = kind(tree, home, settings)
    try:
        yield server
    finally:
        server.stop()
        shutil.rmtree(home, ignore_errors=True)


@contextlib.contextmanager
def running_server(tree: Tree, settings: Mapping[str, object]) -> Iterator[Server]:
    with empty_server(tree, settings) as server:
        server.initialize()
        server.start()
        yield server
