"""A connection to a throw-away server, by psycopg's interface to libpq.

That interface, unlike a cursor, can send a query and collect its answer later, which the tests
need in order to cancel or kill a join half-way.
"""

import contextlib
import json
import os
import select
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import harness.driver  # noqa: F401

# isort: split
from psycopg import OperationalError, postgres, pq
from psycopg.pq.abc import PGresult

# libpq would take these for defaults, and some of them lead to other servers.
for _name in [n for n in os.environ if n.startswith("PG") and n != "PG_CONFIG"]:
    del os.environ[_name]

_COPY_MESSAGE_BYTES = 1 << 20

# Any other type comes back as text, so that rows compare as the server prints them.
_PARSERS: dict[str, Callable[[bytes], Any]] = {
    "bool": lambda text: text == b"t",
    "json": json.loads,
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("float4", "float8"), float),
    "numeric": lambda text: int(text) if text.lstrip(b"-").isdigit() else float(text),
}
_PARSER_OF_OID = {postgres.types[name].oid: parser for name, parser in _PARSERS.items()}

Row = tuple[Any, ...]


class SqlError(Exception):
    """Its text has the SQLSTATE, the message, the detail and the hint."""

    def __init__(self, message: bytes, sqlstate: bytes | None = None) -> None:
        self.sqlstate = (sqlstate or b"").decode()
        super().__init__(f"[{self.sqlstate}] {message.decode(errors='replace').strip()}")


def literal(value: object) -> str:
    """SQL for a value. A float keeps every bit."""
    if isinstance(value, float):
        return f"'{float(value)!r}'::float8"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


@contextlib.contextmanager
def _as_sql_error() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise SqlError(str(error).encode()) from None


def _column(result: PGresult, column: int) -> list[Any]:
    parse = _PARSER_OF_OID.get(result.ftype(column), bytes.decode)
    values = (result.get_value(row, column) for row in range(result.ntuples))
    if result.fformat(column) == pq.Format.BINARY:
        return list(values)
    return [None if value is None else parse(value) for value in values]


def _rows(result: PGresult) -> list[Row]:
    columns = [_column(result, column) for column in range(result.nfields)]
    return list(zip(*columns, strict=True)) if columns else [()] * result.ntuples


class Connection:
    def __init__(
        self, socket_directory: Path, user: str = "postgres", database: str = "postgres"
    ) -> None:
        self._connection = pq.PGconn.connect(
            f"host='{socket_directory}' port=5432 user={user} dbname={database}".encode()
        )
        if self._connection.status != pq.ConnStatus.OK:
            error = SqlError(self._connection.error_message)
            self.close()
            raise error
        notices: list[str] = []
        self._connection.notice_handler = lambda r: notices.append(r.error_message.decode())
        self.notices = notices  # as psql prints them

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.finish()

    @_as_sql_error()
    def send(self, sql: str) -> None:
        """Starts statements whose answer receive() collects."""
        self._connection.send_query(sql.encode())

    def _next_result(self) -> PGresult | None:
        # Waiting here, not in libpq, lets a signal through. A lost connection is the next result.
        with contextlib.suppress(OperationalError):
            while self._connection.is_busy():
                select.select([self._connection.socket], [], [])
                self._connection.consume_input()
        return self._connection.get_result()

    def receive(self) -> list[Row]:
        """The rows of the last statement sent."""
        last = error = None
        while result := self._next_result():
            last = result
            if result.status == pq.ExecStatus.FATAL_ERROR and not error:
                sqlstate = result.error_field(pq.DiagnosticField.SQLSTATE)
                error = SqlError(result.error_message, sqlstate)
            if result.status == pq.ExecStatus.COPY_IN:
                break
        if error:
            raise error
        return _rows(last) if last else []

    def execute(self, sql: str) -> list[Row]:
        self.send(sql)
        return self.receive()

    def value(self, sql: str) -> Any:
        ((value,),) = self.execute(sql)
        return value

    @_as_sql_error()
    def binary_value(self, sql: str) -> bytes:
        """The one value of a query in its binary form. NULL is empty."""
        self._connection.send_query_params(sql.encode(), None, result_format=pq.Format.BINARY)
        ((value,),) = self.receive()
        return bytes(value or b"")

    def set(self, name: str, value: object) -> None:
        self.execute(f"SET {name} = {literal(str(value))}")

    @_as_sql_error()
    def copy_in(self, statement: str, chunks: Iterable[bytes]) -> None:
        self.execute(statement)
        for chunk in chunks:
            for start in range(0, len(chunk), _COPY_MESSAGE_BYTES):
                self._connection.put_copy_data(chunk[start : start + _COPY_MESSAGE_BYTES])
        self._connection.put_copy_end()
        self.receive()

    @_as_sql_error()
    def cancel(self) -> None:
        self._connection.get_cancel().cancel()
