"""What the demo, the tests and the benchmarks share: a build, a throw-away server and a client."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
