"""Checks that includes point one way, and that no name is defined twice. make lint runs it.

A file may include its own folder, with its subfolders, and the folders on earlier lines of a stack.
Folders that share a line may not include each other.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

Stack = list[list[str]]

LIBRARY: Stack = [
    ["src/common"],
    ["src/support"],
    ["src/client", "src/columns"],
    ["src/index"],
    ["src/tables"],
    ["src/spellings", "src/functions"],
    ["src/nodes/shared"],
    ["src/nodes/index_scan"],
    ["src/nodes/adaptive"],
    [f"src/nodes/{node}" for node in ("distance", "knn", "hash", "function")],
    ["src/nodes/lookup"],
    ["src/rewrites"],
    ["src"],
]
ENGINE_BASE: Stack = [
    ["src/common"],
    ["src/engine/runtime"],
    ["src/engine/bounds"],
    ["src/engine/join"],
    ["src/engine/geometry"],
    ["src/engine/plan", "src/engine/cpu", "src/engine/gpu"],
]
ENGINE: Stack = [
    *ENGINE_BASE,
    ["src/engine/shapes"],
    ["src/engine/match"],
    ["src/engine/hash", "src/engine/cache"],
    ["src/engine/jobs"],
    ["src/engine/server"],
]
CUDA: Stack = [
    *ENGINE_BASE[:-1],
    ["src/engine/gpu", "src/engine/shapes"],
    ["cuda/runtime"],
    ["cuda/pipeline"],
    ["cuda/grid", "cuda/tiles", "cuda/shapes"],
    ["cuda/joins", "cuda/hash", "cuda/resident"],
]
# cuda/hash implements engine/hash/gpu.h.
EXCEPTIONS = {("cuda/hash", "src/engine/hash")}

STACKS = (LIBRARY, ENGINE, CUDA)
FOLDERS = {folder for stack in STACKS for line in stack for folder in line}

INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
GUARD = re.compile(r"^#ifndef (GPUJOIN_\w+)\n#define \1$", re.MULTILINE)
# Only names with the project's prefix are shared between files.
TYPE = re.compile(r"^(?:typedef )?(?:struct|enum|union) (Gj\w+)\n\{", re.MULTILINE)
FUNCTION = re.compile(r"^(gj_\w+)\(", re.MULTILINE)


def layer_of(path: Path) -> str | None:
    """The innermost folder of any stack that holds the file. src holds only its own files."""
    folders = (str(parent) for parent in path.parents if str(parent) in FOLDERS)
    layer = next(folders, None)
    return layer if layer != "src" or path.parent == Path("src") else None


def may_include(layer: str, other: str) -> bool:
    for stack in STACKS:
        lines = {folder: number for number, line in enumerate(stack) for folder in line}
        if layer in lines and other in lines and lines[other] < lines[layer]:
            return True
    return layer == other or (layer, other) in EXCEPTIONS


def check_includes(path: Path, text: str) -> Iterator[str]:
    layer = layer_of(path)
    if layer is None:
        yield f"{path} is in no layer"
        return
    is_library = layer != "src/common" and any(layer in line for line in LIBRARY)
    for name in INCLUDE.findall(text):
        header = Path(name if name.startswith("cuda/") else f"src/{name}")
        if not (ROOT / header).exists():
            if not is_library:
                yield f"{path} includes {name}, but only the library may use PostgreSQL"
        elif not may_include(layer, str(layer_of(header))):
            yield f"{path} includes {name}, which is not in a lower layer"


def check_guard(path: Path, text: str) -> Iterator[str]:
    wanted = "GPUJOIN_" + re.sub(r"\W", "_", str(path).removeprefix("src/")).upper()
    for guard in GUARD.findall(text):
        if guard != wanted:
            yield f"{path} should have the include guard {wanted}"


def find_problems() -> Iterator[str]:
    definitions: dict[str, set[str]] = defaultdict(set)
    for file in sorted((*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("cuda/**/*.cu*"))):
        path, text = file.relative_to(ROOT), file.read_text()
        yield from check_includes(path, text)
        yield from check_guard(path, text)
        # A build has either cuda/ or the files that stand in for it, and a file one walk.
        if "absent" not in path.name and path.name != "walk_on_gpu.h":
            for name in TYPE.findall(text) + FUNCTION.findall(text):
                definitions[name].add(str(path))
    for name, paths in sorted(definitions.items()):
        if len(paths) > 1:
            yield f"{name} is defined in {' and '.join(sorted(paths))}"


def main() -> None:
    problems = list(find_problems())
    for problem in problems:
        print(problem)
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
