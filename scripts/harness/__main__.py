"""python -m harness MODULE ARGUMENT... runs a module that talks to a throw-away server."""

import runpy
import signal
import sys

# First of all: a libpq that brings its own OpenSSL cannot load once Python has loaded an older one.
import harness.libpq  # noqa: F401

# Leaving by an exception stops the servers and removes their files.
for number in (signal.SIGHUP, signal.SIGTERM):
    signal.signal(number, signal.default_int_handler)

del sys.argv[0]
try:
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
except KeyboardInterrupt:
    sys.exit("Interrupted.")
