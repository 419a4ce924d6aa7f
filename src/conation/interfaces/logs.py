"""Reading the logs that `conation audit` replays: JSON Lines, a JSON array, or CSV as spreadsheets save it."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from conation import ConationError

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20
_LONGEST_LINE = 1_000_000
_LARGEST_ARRAY = 200_000_000
_VALUE = re.compile(r"[^\s,]")
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d\d?)?")
_AMBIGUOUS = re.compile(r"[+-]?\d[\d.' \u00a0\u202f]*,[\d,.]*\d|[+-]?\d{1,3}([.' \u00a0\u202f]\d{3}){2,}")


class Log:
    """The records of a file, read one at a time. `line` is where the latest one stands."""

    def __init__(self, path: Path, progress: Callable[[int], object]) -> None:
        self.path = path
        self.progress = progress
        self.line = 0

    def error(self, cause: str) -> ConationError:
        return ConationError(f"{self.path}:{self.line}: {cause}")

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                is_array = file.read(_LONGEST_LINE).lstrip().startswith("[")
                if is_array and self.path.stat().st_size > _LARGEST_ARRAY:
                    raise ConationError(f"{self.path} is an array of over {_LARGEST_ARRAY:,} bytes; use JSON Lines")
                file.seek(0)
                for self.line, text in enumerate(iter(lambda: file.readline(-1 if is_array else _LONGEST_LINE), ""), 1):
                    if len(text) == _LONGEST_LINE and not is_array:
                        raise self.error(f"this line has over {_LONGEST_LINE:,} characters")
                    self.progress(len(text))
                    yield text
        except UnicodeDecodeError:
            raise ConationError(f"{self.path} is not UTF-8 text; save it as UTF-8") from None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        lines = self._lines()
        first = next((text for text in lines if text.strip()), None)
        if first is None:
            raise ConationError(f"{self.path} is empty")
        read = {"{": self._json, "[": self._array}.get(first.lstrip()[0], self._csv)
        return read(chain([first], lines))

    def _array(self, lines: Iterable[str]) -> Iterator[dict[str, Any]]:
        """It is read whole. Then `line` moves to where each record starts."""
        line, text = self.line, "".join(lines)
        try:
            records = json.loads(text)
        except (ValueError, RecursionError) as error:
            self.line = line + getattr(error, "lineno", 1) - 1
            raise self.error(f"this is not a JSON array: {getattr(error, 'msg', error)}") from None
        self.line, at, end, decoder = line, 0, text.index("[") + 1, json.JSONDecoder()
        for record in records:
            start = next(_VALUE.finditer(text, end)).start()
            self.line += text.count("\n", at, start)
            at, end = start, decoder.raw_decode(text, start)[1]
            if not isinstance(record, dict):
                raise self.error("each member of the array must be a JSON object, and this is not")
            yield record

    def _json(self, lines: Iterable[str]) -> Iterator[dict[str, Any]]:
        for text in filter(str.strip, lines):
            try:
                record = json.loads(text)
            except (ValueError, RecursionError) as error:
                raise self.error(
                    f"each line must be one JSON object, and this is not: {getattr(error, 'msg', error)}"
                ) from None
            if not isinstance(record, dict):
                raise self.error("each line must be one JSON object, and this is not")
            yield record

    def _csv(self, lines: Iterator[str]) -> Iterator[dict[str, Any]]:
        names, delimiter = self._header(lines)
        try:
            for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                if any(map(str.strip, cells[len(names) :])) or (
                    "" in names and any(c.strip() for n, c in zip(names, cells, strict=False) if not n)
                ):
                    raise self.error("this row has more cells than the header; put an event with commas in quotes")
                if record := {
                    name: self._cell(name, cell)
                    for name, cell in zip(names, map(str.strip, cells), strict=False)
                    if cell
                }:
                    yield record
        except csv.Error as error:
            raise self.error(str(error)) from None

    def _header(self, lines: Iterator[str]) -> tuple[list[str], str]:
        """The first line with the columns `time` and `event`, which also shows the delimiter."""
        for text, _ in zip(lines, range(_MOST_TITLE_LINES), strict=False):
            for delimiter in _DELIMITERS:
                names = [
                    name.strip().lower()
                    for name in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
                ]
                if "time" in names and "event" in names:
                    if twice := [name for name in names if name and names.count(name) > 1]:
                        raise self.error(f"there are two columns `{twice[0]}`")
                    return names, delimiter
        raise ConationError(f"{self.path} has no header with the columns `time` and `event`")

    def _cell(self, name: str, cell: str) -> Any:
        if name == "event":
            return cell
        if cell[0] in "[{":
            with suppress(ValueError, RecursionError):
                return json.loads(cell)
        if number := _NUMBER.fullmatch(cell):
            if name == "time" and not 9 <= len(number[1]) <= 10:
                raise self.error(f"the time {cell} is ambiguous; write it as 2027-01-04T08:00:00Z")
            return float(cell) if number[2] or number[3] else int(cell)
        if name != "time" and _AMBIGUOUS.fullmatch(cell):
            raise self.error(f"{cell!r} in `{name}` is ambiguous; write numbers with a decimal point and no grouping")
        return cell
