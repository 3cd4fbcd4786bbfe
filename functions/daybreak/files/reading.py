"""CSV and JSON Lines, read a row at a time. This finds rows and cells; it does not judge their values."""

import csv
import json
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from daybreak.core.errors import InputError
from daybreak.files import cells, columns

MAX_ROW = 128 * 1024
_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"


class Record(NamedTuple):
    line: int
    names: tuple[str, ...]
    values: list[Any]
    """From CSV, text or None."""
    error: InputError | None = None


class _Lines:
    """Counts lines, and never holds more than a row's worth of one."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.ahead = deque[str]()
        self.number = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self.ahead.popleft() if self.ahead else self.read()
        if not line:
            raise StopIteration
        self.number += 1
        if len(line) > MAX_ROW:
            raise csv.Error(f"it is longer than {MAX_ROW} characters")
        return line

    def read(self) -> str:
        line = rest = self._file.readline(MAX_ROW + 1)
        for _ in range(500):
            if len(rest) <= MAX_ROW or rest.endswith(("\n", "\r")):
                return line
            rest = self._file.readline(MAX_ROW + 1)
        raise InputError("file", None, f"has a line far longer than the limit of {MAX_ROW} characters")


class UsersFile:
    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self._path, self._encoding = path, encoding
        self.is_json = False
        self.header: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Record]:
        try:
            file = self._path.open(encoding=self._encoding, newline="")
        except LookupError:
            raise InputError("encoding", self._encoding, "is not known; try cp1252 or utf-16") from None
        with file:
            try:
                yield from self._records(_Lines(file))
            except UnicodeError:
                problem = f"is not {self._encoding} text; save it as CSV UTF-8, or name its encoding"
                raise InputError("file", self._path.name, f"{problem}, like --encoding cp1252") from None

    def _records(self, lines: _Lines) -> Iterator[Record]:
        lines.ahead.extend(islice(iter(lines.read, ""), _ABOVE_HEADER))
        if lines.ahead:
            lines.ahead[0] = lines.ahead[0].removeprefix("\ufeff")
        first = next((line.strip() for line in lines.ahead if line.strip()), "")
        if not first:
            raise InputError("file", self._path.name, "is empty")
        if first == "[" or first.replace(" ", "").startswith("[{"):
            raise InputError("file", self._path.name, "is a JSON array; give one object a line (jq -c '.[]')")
        objects = sum(line.lstrip().startswith('{"') for line in lines.ahead)
        self.is_json = first.startswith("{") or 2 * objects > len(lines.ahead)
        return _json_records(lines) if self.is_json else self._csv_records(lines)

    def _find_header(self, lines: _Lines) -> str:
        """Skip to the header, and return its separator."""
        best = (0, 0, ",")
        for number, line in enumerate(lines.ahead):
            for separator in _SEPARATORS if len(line) <= MAX_ROW else ():
                found = columns.recognised(
                    next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                )
                if "user_id" in found and len(found) > best[0]:
                    best = (len(found), number, separator)
        if not best[0]:
            problem = f"has no header with a user_id column in its first {_ABOVE_HEADER} lines"
            raise InputError("file", self._path.name, f"{problem}; it needs at least user_id,zone")
        for _ in range(best[1]):
            lines.ahead.popleft()
        lines.number = best[1]
        return best[2]

    def _csv_records(self, lines: _Lines) -> Iterator[Record]:
        dialect: dict[str, Any] = {"delimiter": self._find_header(lines), "skipinitialspace": True}
        header = self.header = tuple(name.strip() for name in next(csv.reader(lines, **dialect)))
        marker = columns.positions(header).get(columns.MARKER, len(header))
        reader = csv.reader(lines, strict=True, **dialect)
        while True:
            line = lines.number + 1
            try:
                row = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if lines.number > line:
                    problem = f"a quote that opens on line {line} does not close properly"
                    raise InputError("file", self._path.name, problem) from None
                yield Record(line, header, [], InputError("row", None, f"cannot be read: {error}"))
                continue
            exported = marker < min(len(row), len(header)) and bool(row[marker].strip())
            values = [cells.value_of(cell, exported) for cell in row]
            if any(values[len(header) :]):
                problem = (
                    f"has {len(row)} cells under {len(header)} columns; quote a cell with a separator in it"
                )
                yield Record(line, header, values, InputError("row", None, problem))
            elif any(values) and tuple(cell.strip() for cell in row) != header:
                yield Record(line, header, list(islice(chain(values, [None] * len(header)), len(header))))


def _json_records(lines: _Lines) -> Iterator[Record]:
    while True:
        text = ""
        try:
            if not (text := next(lines).strip()):
                continue
            if not isinstance(found := json.loads(text), dict):
                raise ValueError("each line must be one JSON object")
        except StopIteration:
            return
        except (ValueError, RecursionError, csv.Error) as error:
            problem = (
                f"not one JSON object: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
            )
            yield Record(
                lines.number, ("text",), [text], InputError("row", None, f"cannot be read: {problem}")
            )
        else:
            yield Record(lines.number, tuple(found), list(found.values()))
