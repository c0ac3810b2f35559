"""Each way to install gpujoin, away from the checkout, must run the README's first query."""

import json
import re
import subprocess
import zipfile

import pytest

from harness import ROOT, build
from harness.server import running_server
from harness.tree import private_tree

FIRST_BLOCK = re.findall(r"```sql\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
VERSION = re.findall(r"default_version = '(.*)'", (ROOT / "gpujoin.control").read_text())[0]


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def make(folder, *arguments):
    run("make", "-s", "-C", folder, f"-j{build.cores()}", *arguments)


def check_readme(install):
    with private_tree(install) as tree, running_server(tree, {}) as server, server.connect() as db:
        *_, pairs, nearest = [db.execute(part) for part in FIRST_BLOCK.split(";")[:-1]]
        assert pairs == [(1, 2, pytest.approx(1234, abs=1))]
        assert sorted(row[:2] for row in nearest) == [(1, 2), (2, 1), (3, 1)]
        assert db.value("SELECT extversion FROM pg_extension WHERE extname = 'gpujoin'") == VERSION


def check_source(folder):
    make(folder)
    check_readme(lambda root: make(folder, "install", f"DESTDIR={root}"))


def test_git_url(tmp_path):
    run("git", "clone", "-q", ROOT.as_uri(), tmp_path / "clone")
    check_source(tmp_path / "clone")

    make(tmp_path / "clone", "install", f"DESTDIR={tmp_path / 'root'}")
    make(tmp_path / "clone", "uninstall", f"DESTDIR={tmp_path / 'root'}")
    assert not [path for path in (tmp_path / "root").rglob("*") if path.is_file()]
    assert not run("git", "status", "--porcelain", cwd=tmp_path / "clone")


def test_pgxn_archive(tmp_path):
    make(ROOT, "dist")
    with zipfile.ZipFile(ROOT / f"build/gpujoin-{VERSION}.zip") as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / f"gpujoin-{VERSION}"
    meta = json.loads((folder / "META.json").read_text())
    provided = meta["provides"]["gpujoin"]
    assert meta["version"] == provided["version"] == VERSION
    assert provided["file"].endswith(f"--{VERSION}.sql")
    assert all(
        (folder / name).is_file() for name in (provided["file"], provided["docfile"], "LICENSE")
    )
    check_source(folder)


def test_debian_package():
    """dpkg installs it under a root of its own, which leaves the system's PostgreSQL alone."""
    make(ROOT, "deb")
    name = f"postgresql-{build.major_version()}-gpujoin"
    (package,) = (ROOT / "build").glob(f"{name}_{VERSION}-*.deb")
    assert f"Inst {name} " in run("apt-get", "install", "--simulate", package)
    assert "cuda" not in run("dpkg-deb", "--field", package, "Depends")

    def install(root):
        (root / "var/lib/dpkg").mkdir(parents=True)
        (root / "var/lib/dpkg/status").touch()
        options = (f"--root={root}", "--log=/dev/null", "--force-depends", "--force-not-root")
        run("dpkg", *options, "--force-bad-path", "--install", package)

    check_readme(install)


@pytest.mark.parametrize(
    ("pg_config", "cause"), [("/nowhere/pg_config", "was not found"), ("true", "no server headers")]
)
def test_make_says_what_is_missing(pg_config, cause):
    command = ["make", "--dry-run", "-C", ROOT, f"PG_CONFIG={pg_config}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert cause in result.stderr


def test_install_takes_the_compiler_that_make_took(tmp_path):
    """sudo gives make another PATH. A stand-in for nvcc shows whether the engine is built again."""
    run("git", "clone", "-q", ROOT.as_uri(), tmp_path / "clone")
    nvcc = tmp_path / "cuda/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\n")
    nvcc.chmod(0o755)

    def plan(goal, path):
        environment = {"PATH": f"{path}:/usr/bin:/bin"}
        return run("make", "-s", "-C", tmp_path / "clone", *goal.split(), env=environment)

    plan("record-choices", f"{nvcc.parent}:{build.pg_config('bindir')}")
    steps = plan("--dry-run install", "/nowhere")
    assert str(nvcc) in steps
    assert f"Installed gpujoin {VERSION} with CUDA" in steps
