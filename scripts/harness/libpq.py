"""A small client over libpq, so that nothing but PostgreSQL itself has to be installed."""

import ctypes
import json
import os
import select
from collections.abc import Iterable
from ctypes import c_char_p, c_int, c_void_p
from pathlib import Path
from typing import Any

from harness.build import pg_config

# libpq would take these for defaults, and some of them lead to other servers.
for _name in [n for n in os.environ if n.startswith("PG") and n != "PG_CONFIG"]:
    del os.environ[_name]

_own = Path(pg_config("libdir")) / "libpq.so.5"
_pq = ctypes.CDLL(str(_own) if _own.exists() else _own.name)
_NoticeProcessor = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "PQconnectdb": (c_void_p, c_char_p),
    "PQstatus": (c_int, c_void_p),
    "PQerrorMessage": (c_char_p, c_void_p),
    "PQfinish": (None, c_void_p),
    "PQsetNoticeProcessor": (c_void_p, c_void_p, _NoticeProcessor, c_void_p),
    "PQsendQuery": (c_int, c_void_p, c_char_p),
    "PQsendQueryParams": (c_int, c_void_p, c_char_p, c_int, *[c_void_p] * 4, c_int),
    "PQsocket": (c_int, c_void_p),
    "PQisBusy": (c_int, c_void_p),
    "PQconsumeInput": (c_int, c_void_p),
    "PQgetResult": (c_void_p, c_void_p),
    "PQresultStatus": (c_int, c_void_p),
    "PQresultErrorMessage": (c_char_p, c_void_p),
    "PQresultErrorField": (c_char_p, c_void_p, c_int),
    "PQntuples": (c_int, c_void_p),
    "PQnfields": (c_int, c_void_p),
    "PQftype": (c_int, c_void_p, c_int),
    "PQgetisnull": (c_int, c_void_p, c_int, c_int),
    "PQgetlength": (c_int, c_void_p, c_int, c_int),
    "PQgetvalue": (c_void_p, c_void_p, c_int, c_int),
    "PQclear": (None, c_void_p),
    "PQputCopyData": (c_int, c_void_p, c_char_p, c_int),
    "PQputCopyEnd": (c_int, c_void_p, c_char_p),
    "PQgetCancel": (c_void_p, c_void_p),
    "PQcancel": (c_int, c_void_p, c_char_p, c_int),
    "PQfreeCancel": (None, c_void_p),
}
for _name, (_result, *_arguments) in _PROTOTYPES.items():
    getattr(_pq, _name).restype = _result
    getattr(_pq, _name).argtypes = _arguments

_COPY_IN, _FATAL_ERROR = 4, 7
_COPY_MESSAGE_BYTES = 1 << 20

# By type OID. Any other type comes back as text.
_PARSERS: dict[int, Any] = {
    16: lambda text: text == b"t",
    114: json.loads,
    **dict.fromkeys((20, 21, 23), int),
    **dict.fromkeys((700, 701), float),
    1700: lambda text: int(text) if text.lstrip(b"-").isdigit() else float(text),
}

Row = tuple[Any, ...]


class SqlError(Exception):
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


def _field(result: int, row: int, column: int, binary: bool) -> Any:
    if _pq.PQgetisnull(result, row, column):
        return None
    data = ctypes.string_at(
        _pq.PQgetvalue(result, row, column), _pq.PQgetlength(result, row, column)
    )
    return data if binary else _PARSERS.get(_pq.PQftype(result, column), bytes.decode)(data)


class Connection:
    def __init__(self, socket_directory: Path, user: str = "postgres") -> None:
        self.notices: list[str] = []
        self._handle = _pq.PQconnectdb(
            f"host='{socket_directory}' port=5432 user={user} dbname=postgres".encode()
        )
        if _pq.PQstatus(self._handle) != 0:
            error = SqlError(_pq.PQerrorMessage(self._handle))
            self.close()
            raise error
        self._on_notice = _NoticeProcessor(lambda _, text: self.notices.append(text.decode()))
        _pq.PQsetNoticeProcessor(self._handle, self._on_notice, None)

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _pq.PQfinish(self._handle)
        self._handle = None

    def _check(self, succeeded: int) -> None:
        if succeeded != 1:
            raise SqlError(_pq.PQerrorMessage(self._handle))

    def send(self, sql: str) -> None:
        """Starts statements whose answer receive() collects."""
        self._check(_pq.PQsendQuery(self._handle, sql.encode()))

    def _next_result(self) -> int | None:
        # Waiting here, not in libpq, lets a signal through.
        while _pq.PQisBusy(self._handle):
            select.select([_pq.PQsocket(self._handle)], [], [])
            if not _pq.PQconsumeInput(self._handle):
                break
        result: int | None = _pq.PQgetResult(self._handle)
        return result

    def receive(self, binary: bool = False) -> list[Row]:
        """The rows of the last statement sent."""
        rows: list[Row] = []
        error = None
        while result := self._next_result():
            status = _pq.PQresultStatus(result)
            if status == _FATAL_ERROR and not error:
                sqlstate = _pq.PQresultErrorField(result, ord("C"))
                error = SqlError(_pq.PQresultErrorMessage(result), sqlstate)
            columns = range(_pq.PQnfields(result))
            rows = [
                tuple(_field(result, row, column, binary) for column in columns)
                for row in range(_pq.PQntuples(result))
            ]
            _pq.PQclear(result)
            if status == _COPY_IN:
                break
        if error:
            raise error
        return rows

    def execute(self, sql: str) -> list[Row]:
        self.send(sql)
        return self.receive()

    def value(self, sql: str) -> Any:
        ((value,),) = self.execute(sql)
        return value

    def binary_value(self, sql: str) -> bytes:
        """The one value of a query in its binary form. NULL is empty."""
        self._check(_pq.PQsendQueryParams(self._handle, sql.encode(), 0, None, None, None, None, 1))
        ((value,),) = self.receive(binary=True)
        return bytes(value or b"")

    def set(self, name: str, value: object) -> None:
        self.execute(f"SET {name} = {literal(str(value))}")

    def copy_in(self, statement: str, chunks: Iterable[bytes]) -> None:
        self.execute(statement)
        for chunk in chunks:
            for start in range(0, len(chunk), _COPY_MESSAGE_BYTES):
                message = chunk[start : start + _COPY_MESSAGE_BYTES]
                self._check(_pq.PQputCopyData(self._handle, message, len(message)))
        self._check(_pq.PQputCopyEnd(self._handle, None))
        self.receive()

    def cancel(self) -> None:
        request = _pq.PQgetCancel(self._handle)
        message = ctypes.create_string_buffer(256)
        sent = _pq.PQcancel(request, message, len(message))
        _pq.PQfreeCancel(request)
        if not sent:
            raise SqlError(message.value)
