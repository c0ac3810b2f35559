"""Imports psycopg so that it uses the libpq of the PostgreSQL that PG_CONFIG names.

psycopg asks ctypes.util.find_library for libpq, which knows only the system's libraries.
"""

import ctypes
import ctypes.util
import importlib
from pathlib import Path

from harness.build import pg_config


def _import_psycopg(libpq: Path) -> None:
    # At once: a libpq that brings its own OpenSSL cannot load after Python has loaded an older one.
    ctypes.CDLL(str(libpq))
    find_library = ctypes.util.find_library
    ctypes.util.find_library = lambda name: str(libpq) if name == "pq" else find_library(name)
    try:
        importlib.import_module("psycopg")
    finally:
        ctypes.util.find_library = find_library


if (_libpq := Path(pg_config("libdir")) / "libpq.so.5").exists():
    _import_psycopg(_libpq)
