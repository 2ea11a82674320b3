"""From a table's file to its rows: which sheet or separator, and which row is the header."""

import csv
import io
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.files import PathLike, read_text
from qhw.core.table_cells import MISSING, key_of, number_text

_TITLE_ROWS = 50
_PLACE = re.compile(r"(?:column )?(-?\d{1,9})|(first)|last")


class TableWarning(UserWarning):
    """A table was read, but part of it was left out or looks unintended."""


class Grid(NamedTuple):
    """
    Attributes:
        rows: Those with data, by their number in the file.
        separator: None for a workbook.
        has_header: If not, the columns are named "column 1", "column 2", ...
    """

    header: list[str]
    rows: dict[int, list[Any]]
    separator: str | None
    has_header: bool


class _Reading(NamedTuple):
    """One way to read a file: a sheet of a workbook, or a text split at one separator."""

    top: list[list[Any]]
    rest: Iterator[Sequence[Any]]
    sheet: str | None = None
    separator: str | None = None
    text: str = ""

    @staticmethod
    def of(rows: Iterator[Sequence[Any]], **source: Any) -> "_Reading":
        return _Reading([list(row) for row in islice(rows, _TITLE_ROWS)], rows, **source)


def read_grid(path: Path, names: Sequence[str]) -> Grid:
    """The header is the row that holds one of the names. If those are places, it may be absent."""
    readings = _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _splits(path)
    reading, start, has_header = _located(path, readings, names)
    grid, cells = reading.top, 0
    for row in reading.rest:
        grid.append(list(row))
        if (cells := cells + len(row)) > limits.TABLE_CELLS:
            raise LimitError(f"{path} has more than the limit of {limits.TABLE_CELLS:,} cells.")
    if reading.separator and '"' in reading.text:
        _require_closed_quotes(path, grid, _width(grid[start]), reading.separator, reading.text)
    below = enumerate(grid[start + has_header :], start + has_header + 1)
    rows = {number: row for number, row in below if any(map(key_of, row))}
    if has_header:
        header = ["" if cell is None else str(cell).strip() for cell in grid[start]]
    else:
        width = max(_width(row[: len(grid[start])]) for row in rows.values())
        header = [f"column {number}" for number in range(1, width + 1)]
    return Grid(header, rows, reading.separator, has_header)


def place_of(name: str) -> int | None:
    """The index that "3", "column 3", "-1", "first" or "last" stands for. People count from 1."""
    if not (found := _PLACE.fullmatch(key_of(name))):
        return None
    number = int(found[1] or (1 if found[2] else -1))
    return number - (number > 0) if number else None


def no_column(path: PathLike, name: str, header: list[str]) -> InputError:
    if any(map(_is_numeral, header)):
        return _no_header(path, f"has no column {name!r}, and may", header)
    hint = (
        f"Did you mean {nearest[0]!r}?"
        if (nearest := get_close_matches(name, header, n=1))
        else f"Its header seems to be: {', '.join(header):.200}. If it has none, name a column by "
        f'its number, from 1 to {len(header)}, or as "first" or "last".'
    )
    return InputError(f"{path} has no column {name!r}. {hint}")


def _no_header(path: PathLike, verb: str, row: list[str]) -> InputError:
    return InputError(
        f"{path} {verb} lack a header: its first full row is {', '.join(row):.200}. Name a column "
        f'by its number, from 1 to {len(row)}, or as "first" or "last", or add a row of names.'
    )


def _located(
    path: Path, readings: list[_Reading], names: Sequence[str]
) -> tuple[_Reading, int, bool]:
    """The reading, the position of its first row that counts, and whether that is a header."""
    by_place = place_of(names[0]) is not None and any(_lengths(one) for one in readings)
    if by_place:
        even = max(readings, key=lambda one: _evenness(one) if one.sheet is None else 0)
        first, *others = _full_rows(even) or [0]
        row, below = (even.top or [[]])[first], [even.top[at] for at in others]
        is_data = _may_be_data(row, below)
        if is_data and _is_surely_data(row, below):
            return even, first, False
    keys = {*map(key_of, names)}
    found = [(one, at) for one in readings if (at := _header_among(one.top, keys)) is not None]
    if not found:
        if by_place and others:
            return even, first, not is_data
        seen = max((row for one in readings for row in one.top), key=_width, default=[])
        raise no_column(path, names[0], [str(cell).strip() for cell in seen if key_of(cell)])
    reading, start = found[0]
    if reading.sheet is None:
        reading, start = max(found, key=lambda one: _width(one[0].top[one[1]]))
    elif len(found) > 1:
        warnings.warn(
            f"{path} has several sheets with the column {names[0]!r}, and only {reading.sheet!r} "
            "is read. To use another, save the workbook with that sheet open.",
            TableWarning,
            stacklevel=2,
        )
    header = [key for key in map(key_of, reading.top[start]) if key]
    if all(map(_is_numeral, header)) and not _counts_columns(header):
        raise _no_header(path, "seems to", header)
    return reading, start, True


def _lengths(reading: _Reading) -> Counter[int]:
    """How many of the first rows have each number of cells, if that is more than one."""
    return Counter(len(row) for row in reading.top if _width(row) > 1)


def _evenness(reading: _Reading) -> int:
    return max(_lengths(reading).values(), default=0)


def _full_rows(reading: _Reading) -> list[int]:
    """Those that are neither empty nor a title, which is one or two cells of text."""
    widths = [sum(map(bool, map(key_of, row))) for row in reading.top]
    usual = max(_lengths(reading).items(), key=lambda found: found[1], default=(0, 0))[0]
    return [
        at
        for at, (row, width) in enumerate(zip(reading.top, widths, strict=True))
        if width > min(max(max(widths) / 2, 1), 2)
        or (len(row) == usual > 0 and any(map(number_text, row)))
    ]


def _may_be_data(row: list[Any], below: list[list[Any]]) -> bool:
    """A header has words above numbers or, in a table of words, none that come again."""
    keys, above_numbers = [*map(key_of, row)], 0
    for at, key in enumerate(keys):
        if key not in MISSING and not number_text(key):
            column = [key_of(other[at]) for other in below if at < len(other)]
            filled = [cell for cell in column if cell not in MISSING]
            numbers = sum(bool(number_text(cell)) for cell in filled)
            above_numbers += key not in filled and numbers > len(filled) / 2
    if above_numbers >= max(1, sum(map(_is_numeral, keys))):  # fewer may be slips
        return False
    if _counts_columns([key for key in keys if key]):
        return False
    return any(map(number_text, keys)) or _comes_again(keys, below)


def _is_surely_data(row: list[Any], below: list[list[Any]]) -> bool:
    """Whether that holds even if one of its cells is the name that was asked for."""
    keys = [key for key in map(key_of, row) if key]
    words = [key for key in keys if key not in MISSING and not number_text(key)]
    has_fraction = any(_is_numeral(key) and not key.isdecimal() for key in keys)
    if not words or has_fraction or len(set(keys)) < len(keys):
        return True
    return _comes_again([*map(key_of, row)], below)


def _comes_again(keys: list[str], below: list[list[Any]]) -> bool:
    """Whether one of its words stands in the same column further down."""
    return any(
        key == key_of(cell) and key not in MISSING and not number_text(key)
        for other in below
        for key, cell in zip(keys, other, strict=False)
    )


def _counts_columns(names: list[str]) -> bool:
    """As pandas and R name them."""
    return any(names == [*map(str, range(first, first + len(names)))] for first in (0, 1))


def _is_numeral(cell: str) -> bool:
    return number_text(cell) is not None and not cell.isalpha()


def _width(row: Sequence[Any]) -> int:
    return max((at for at, cell in enumerate(row, 1) if key_of(cell)), default=0)


def _header_among(top: list[list[Any]], names: set[str]) -> int | None:
    """The first of the widest rows that hold one of the names, and not as a value."""
    rows = {at: [*map(key_of, row)] for at, row in enumerate(top) if _width(row)}
    numeric = {
        at: {column for column, cell in enumerate(row) if _is_numeral(cell)}
        for at, row in rows.items()
    }

    def is_data(at: int, column: int) -> bool:
        """It has numbers where a row above has, or a row below with the same value."""
        numbers = [rows[at][k] for k in sorted(numeric[at])]
        if len(numbers) > 1 and numbers == [*map(str, range(len(numbers)))]:  # pandas' own names
            return any(numeric[other] == numeric[at] for other in rows if other < at)
        gaps = {k for k, cell in enumerate(rows[at]) if cell in MISSING}
        return bool(numbers) and any(
            numeric[other] and numeric[other] <= numeric[at] | gaps
            for other, row in rows.items()
            if (other < at and _width(row) == _width(rows[at]))
            or (other > at and row[column : column + 1] == [rows[at][column]])
        )

    headers = (
        at
        for at, row in rows.items()
        if any(cell and cell in names and not is_data(at, k) for k, cell in enumerate(row))
    )
    return max(headers, key=lambda at: _width(rows[at]), default=None)


def _require_closed_quotes(
    path: Path, grid: list[list[Any]], width: int, separator: str, text: str
) -> None:
    """A stray quote makes one cell of all rows up to the next quote, or to the end."""
    long = [(n, cell) for n, row in enumerate(grid, 1) for cell in row if "\n" in cell.strip()]
    if not long:
        return

    def holds_rows(cell: str) -> bool:
        pieces = re.split(f"[\n{separator}]", cell)
        has_number = any(number_text(piece) for piece in pieces)
        return has_number and cell.count(separator) >= (width - 1) * cell.strip().count("\n")

    suspects = [number for number, cell in long if holds_rows(cell)]
    rows = 0
    try:
        for _ in csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
        ):
            rows += 1
    except csv.Error:
        suspects += [number for number, _ in long if number > rows]
    if suspects:
        raise InputError(
            f'{path}, row {min(suspects)}: a quote (") is not closed, so the rows after it would be '
            "lost. Close or remove it."
        )


def _splits(path: Path) -> list[_Reading]:
    """At each usual separator and, where that divides the rows more evenly, at runs of blanks."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that qhw does not read. Save it as .xlsx or CSV.")
    text = read_text(path, _decoded)

    def rows(text: str, delimiter: str) -> Iterator[Sequence[str]]:
        try:
            yield from csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(
                f'{path} is not a table, or a quote (") in it is not closed: {error}.'
            ) from error

    def split(text: str, mark: str) -> _Reading:
        return _Reading.of(rows(text, mark), separator=mark, text=text)

    readings = [split(text, mark) for mark in "\t;,|"]
    lines = sum(1 for row in readings[0].top if _width(row))
    if all(_lengths(one).total() <= lines / 2 for one in readings[1:]):
        by_blanks = split("\n".join(" ".join(line.split()) for line in text.split("\n")), " ")
        readings += [by_blanks] * (_evenness(by_blanks) > max(lines / 2, _evenness(readings[0])))
    return readings


def _decoded(data: bytes) -> str:
    """Excel writes these three. Left to rank them, the library takes some UTF-8 for Windows-1252."""
    valid = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf
    )
    if not valid:
        raise UnicodeError
    return str(min(valid, key=lambda one: one.encoding == "cp1252")).removeprefix("\ufeff")


def _sheets(path: Path) -> list[_Reading]:
    """The visible ones, with the active one first."""
    import openpyxl

    def damaged(error: Exception) -> InputError:
        cause = getattr(error, "strerror", None) or "it is not a whole .xlsx file"
        return InputError(f"Cannot read {path}: {cause}.")

    def rows(sheet: Any) -> Iterator[Sequence[Any]]:
        try:
            sheet.reset_dimensions()
            yield from sheet.iter_rows(values_only=True)
        except Exception as error:  # openpyxl lets the errors of zip, zlib and XML through
            raise damaged(error) from error

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        visible.sort(key=lambda sheet: sheet is not book.active)
    except Exception as error:
        raise damaged(error) from error
    return [_Reading.of(rows(sheet), sheet=sheet.title) for sheet in visible]
