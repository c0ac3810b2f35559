"""A server whose engine takes the orders of faults/stages.c, and which may be PID 1."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import kinds
from harness.libpq import SqlError
from harness.server import Server, empty_server, processes, wait_until
from harness.tree import server_account

LOST_ENGINE = r"58000.*ERROR: +the gpujoin engine (stopped unexpectedly|no longer has this join)"
ACTIONS = ("stall", "freeze", "spin", "hang", "trap", "skip", "blunt", "no", "hold")


class StagedServer(Server):
    """The engine is found beside the library, so this has a folder with links to both."""

    def __init__(self, tree, home, settings):
        self.program = home / "lib/gpujoin-engine"
        library = self.program.with_name("gpujoin.so")
        library.parent.mkdir()
        library.symlink_to(tree.path("pkglibdir") / library.name)
        super().__init__(tree, home, {"shared_preload_libraries": library, **settings})
        self.install(self.built("staged"))
        self.restarts = 0  # that the tests have caused

    def built(self, name):
        return self.tree.root / "faults" / name / self.program.name

    def install(self, program):
        self.program.unlink(missing_ok=True)
        self.program.symlink_to(program)

    def session(self):
        db = self.connect()
        db.set("statement_timeout", "120s")
        return db

    def order(self, name):
        (self.data / "reached").unlink(missing_ok=True)
        (self.data / name).touch()

    def has_reached(self):
        return (self.data / "reached").exists()

    def resume(self):
        """Withdraws every order."""
        for pattern in (*(f"{action}-*" for action in ACTIONS), "reached"):
            for file in self.data.glob(pattern):
                file.unlink(missing_ok=True)

    def stall(self, db, query, phase):
        """Sends the query, and returns the engine once the join is held in that phase."""
        orders = {"start": "stall-listen", "suspended": "hold-batches", "return": "stall-fetch"}
        if phase in ("suspended", "return"):
            db.set("gpujoin.batch_rows", 20)
        self.order(orders.get(phase, f"stall-{phase}"))
        db.send(query)
        wait_until(self.has_reached, f"the join to reach the phase {phase}", 30)
        if phase == "suspended":
            suspended = "SELECT 1 FROM gpujoin_activity WHERE waiting = 'consumer'"
            with self.connect() as watcher:
                wait_until(lambda: watcher.execute(suspended), "the join to be suspended")
        (engine,) = self.engines()
        return engine

    def kill(self, pid, how):
        assert pid in self.descendants()
        os.kill(pid, how)

    def outer_pid(self, pid):
        """Our number for a process that the server knows by this one."""
        for process in self.descendants():
            with contextlib.suppress(OSError):
                status = Path(f"/proc/{process}/status").read_text()
                if re.search(rf"^NSpid:.*\t{pid}$", status, re.MULTILINE):
                    return process
        raise LookupError(f"the server has no process {pid}")

    def assert_restarts(self):
        assert self.log.read_text().count("reinitializing") == self.restarts

    def await_restart(self):
        def has_restarted():
            if self.log.read_text().count("reinitializing") < self.restarts:
                return False
            with contextlib.suppress(SqlError), self.connect():
                return True

        self.restarts += 1
        wait_until(has_restarted, "the database to restart")


def _in_namespace():
    """A container's processes also have a /proc of their own, which CUDA looks at."""
    account = server_account()
    command = ["unshare", "--pid", "--fork", "--mount-proc"]
    command += [] if account else ["--user", "--map-current-user"]
    command += ["setpriv", "--pdeathsig=QUIT"]
    if account:
        command += [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    return command


class ContainedServer(StagedServer):
    """Its postmaster is PID 1 of a namespace, and so inherits every orphan."""

    def _as_owner(self):
        return _in_namespace(), {}

    def postmaster(self):
        launcher = super().postmaster()
        children = [pid for pid, (_, parent) in processes().items() if parent == launcher]
        return children[0] if children else launcher


@contextlib.contextmanager
def staged_server(tree, settings, contained=False):
    """Running, with the table of kinds.py."""
    if contained:
        trial = subprocess.run([*_in_namespace(), "true"], capture_output=True, text=True)
        if trial.returncode != 0:
            pytest.skip(f"namespaces: {trial.stderr.strip()}")
    # Its tables have to outlast a crash that comes at once.
    settings = {**settings, "synchronous_commit": "on"}
    with empty_server(tree, settings, ContainedServer if contained else StagedServer) as server:
        server.initialize()
        server.start()
        assert not contained or server.outer_pid(1) == server.postmaster()
        server.create_extensions(optional=False)
        with server.connect() as db:
            db.execute(kinds.TABLE)
        yield server


@contextlib.contextmanager
def watched(server):
    """For one test: prints what the server logs, and checks that it restarts only if made to."""
    begin = server.log.stat().st_size
    try:
        yield server
    finally:
        server.resume()
        print(server.log.read_bytes()[begin:][-3000:].decode(errors="replace"))
    server.assert_restarts()


def await_exit(pid):
    wait_until(lambda: pid not in processes(), f"process {pid} to exit", 20)


def stop_engine(server):
    for engine in server.engines():
        with contextlib.suppress(ProcessLookupError):
            os.kill(engine, signal.SIGKILL)
        await_exit(engine)


def assert_freed(db):
    """The engine lives on, with no join and none of their memory."""
    held = "SELECT joins, memory_bytes FROM gpujoin_engine"
    wait_until(lambda: db.execute(held) == [(0, 0)], "the engine to free the join", 20)


@contextlib.contextmanager
def engine_timeout(server, seconds):
    """Every process of the server has the setting by the time that a new session does."""

    def has_it():
        with server.connect() as db:
            return db.value("SHOW gpujoin.engine_timeout") == f"{seconds}s"

    with server.connect() as db:
        db.execute(f"ALTER SYSTEM SET gpujoin.engine_timeout = {seconds}")
        db.execute("SELECT pg_reload_conf()")
        wait_until(has_it, "the setting")
        try:
            yield
        finally:
            db.execute("ALTER SYSTEM RESET gpujoin.engine_timeout")
            db.execute("SELECT pg_reload_conf()")
