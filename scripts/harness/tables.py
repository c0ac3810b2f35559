"""Makes tables of NumPy arrays, through COPY BINARY."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.build import cores
from harness.libpq import Connection
from harness.server import Server

Array = NDArray[Any]

# A column's SQL type and its values, a row of the array for each row of the table.
Columns = Mapping[str, tuple[str, Array]]

# The OID and the wire format of each.
_SCALARS = {
    "int2": (21, ">i2"),
    "int4": (23, ">i4"),
    "int8": (20, ">i8"),
    "float4": (700, ">f4"),
    "float8": (701, ">f8"),
    "timestamptz": (1184, ">i8"),  # microseconds since the year 2000
}
_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
_CHUNK_BYTES = 2 << 20


def _parts(sql_type: str, values: Array) -> list[tuple[Any, Any]]:
    """The format and the content of each part of a type's binary form."""
    if sql_type in _SCALARS:
        return [(_SCALARS[sql_type][1], values)]
    dims = values.shape[1]
    if sql_type.endswith("[]"):
        oid, wire = _SCALARS[sql_type[:-2]]
        elements = np.empty(values.shape, [("size", ">i4"), ("value", wire)])
        elements["size"], elements["value"] = np.dtype(wire).itemsize, values
        return [((">i4", (5,)), (1, 0, oid, dims, 1)), ((elements.dtype, (dims,)), elements)]
    doubles = ((">f8", (dims,)), values)
    match sql_type.split("(")[0]:
        case "point":
            return [doubles]
        case "cube":
            return [(">u4", 0x80000000 | dims), doubles]
        case "geometry" | "geography":
            return [("u1", 0), (">u4", 1 if dims == 2 else 0x80000001), doubles]
        case "vector":
            return [((">i2", (2,)), (dims, 0)), ((">f4", (dims,)), values)]
        case "halfvec":
            return [((">i2", (2,)), (dims, 0)), ((">f2", (dims,)), values)]
        case "bit":
            return [(">i4", dims), (("u1", ((dims + 7) // 8,)), np.packbits(values != 0, axis=1))]
    raise ValueError(f"no binary form for {sql_type}")


def _records(columns: Columns, rows: slice) -> bytes:
    parts: list[tuple[Any, Any]] = [(">i2", len(columns))]
    for sql_type, values in columns.values():
        count = len(values[rows])
        field = _parts(sql_type, values[rows])
        parts += [(">i4", sum(np.dtype(wire).itemsize for wire, _ in field)), *field]
    records = np.empty(count, [(f"f{i}", wire) for i, (wire, _) in enumerate(parts)])
    for i, (_, content) in enumerate(parts):
        records[f"f{i}"] = content
    return records.view(np.uint8).tobytes()


def _copy(db: Connection, table: str, columns: Columns, share: int, shares: int) -> None:
    count = len(next(iter(columns.values()))[1])
    step = max(1, _CHUNK_BYTES // max(1, len(_records(columns, slice(1)))))

    def chunks() -> Iterator[bytes]:
        yield _HEADER
        for start in range(share * step, count, shares * step):
            yield _records(columns, slice(start, start + step))
        yield _TRAILER

    db.copy_in(f"COPY {table} FROM STDIN (FORMAT binary)", chunks())


def _create(db: Connection, table: str, columns: Columns) -> None:
    definitions = ", ".join(f"{name} {sql_type}" for name, (sql_type, _) in columns.items())
    db.execute(f"DROP TABLE IF EXISTS {table}; CREATE UNLOGGED TABLE {table} ({definitions})")


def load(db: Connection, table: str, columns: Columns) -> None:
    _create(db, table, columns)
    _copy(db, table, columns, 0, 1)


def load_in_parallel(server: Server, table: str, columns: Columns) -> None:
    """Leaves the table frozen and analyzed, so that reading it writes nothing."""

    def copy_share(share: int) -> None:
        with server.connect() as own:
            _copy(own, table, columns, share, cores())

    with server.connect() as db, ThreadPoolExecutor(cores()) as pool:
        _create(db, table, columns)
        list(pool.map(copy_share, range(cores())))
        db.execute(f"VACUUM (FREEZE, ANALYZE) {table}")


def scalar_columns(points: Array, sql_type: str = "float8") -> Columns:
    """A column for each axis: c0, c1 and so on."""
    return {f"c{axis}": (sql_type, points[:, axis]) for axis in range(points.shape[1])}
