"""A private PostgreSQL installation with the extension in it.

PostgreSQL finds its files relative to its programs. So copies of those, with links to the rest,
make an installation that the extension can go into without a change to the system's.
"""

import contextlib
import os
import pwd
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import build

# A socket's path holds 107 bytes, and ours lie three levels below the temporary directory.
_LONGEST_TEMPORARY_PATH = 50


def server_account() -> pwd.struct_passwd | None:
    """Who runs the server, if not the caller. PostgreSQL refuses root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _server_can_enter(path: Path) -> bool:
    real = path.resolve()
    return not server_account() or all(p.stat().st_mode & 0o001 for p in (real, *real.parents))


def _temporary_parent() -> Path:
    for path in map(Path, (tempfile.gettempdir(), "/tmp", "/var/tmp")):
        if (
            len(bytes(path)) <= _LONGEST_TEMPORARY_PATH
            and os.access(path, os.W_OK)
            and _server_can_enter(path)
            and not os.statvfs(path).f_flag & os.ST_NOEXEC
        ):
            return path
    sys.exit("Set TMPDIR to a short path from which every user may run programs.")


@dataclass(frozen=True)
class Tree:
    root: Path

    def path(self, option: str) -> Path:
        """The private twin of a directory that pg_config reports."""
        return self.root / build.pg_config(option).lstrip("/")

    def has_extension(self, name: str) -> bool:
        return (self.path("sharedir") / "extension" / f"{name}.control").exists()


def _copy_if_missing(source: str, target: str) -> None:
    if not os.path.lexists(target):
        shutil.copy(source, target, follow_symlinks=False)


def _copy_program(tree: Tree, name: str) -> None:
    image = (Path(build.pg_config("bindir")) / name).read_bytes()
    if build.from_conda():
        # conda writes its prefix over a longer one, padded with zeros. That breaks the search
        # relative to the program, but leaves room to write our paths in the same way.
        for option in ("pkglibdir", "sharedir"):
            private = bytes(tree.path(option)) + b"\0"
            padded = build.pg_config(option).encode().ljust(len(private), b"\0")
            image = image.replace(padded, private)
    program = tree.path("bindir") / name
    program.write_bytes(image)
    program.chmod(0o755)


def _complete(tree: Tree) -> None:
    tree.path("bindir").mkdir(parents=True, exist_ok=True)
    for program in ("postgres", "initdb"):
        _copy_program(tree, program)
    for option in ("pkglibdir", "sharedir", "libdir"):
        source, target = Path(build.pg_config(option)), tree.path(option)
        if _server_can_enter(source):
            build.link_missing(source, target)
        else:
            shutil.copytree(source, target, copy_function=_copy_if_missing, dirs_exist_ok=True)


def _install_checkout(root: Path) -> None:
    print(f"Building for {build.pg_config('version')}", flush=True)
    build.make_all()
    build.make("install", f"DESTDIR={root}")


@contextlib.contextmanager
def private_tree(install: Callable[[Path], None] = _install_checkout) -> Iterator[Tree]:
    """Installs under a new root, outside build/, which the server may be unable to read."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="gpujoin-", dir=_temporary_parent()) as name:
        tree = Tree(Path(name))
        tree.root.chmod(0o755)
        # Before there are any links, so that nothing can be written through one.
        install(tree.root)
        _complete(tree)
        yield tree
