"""Tables as people save them: CSV with any usual separator, TSV or xlsx."""

import csv
import io
import math
import re
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import pandas as pd

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.files import PathLike, read_text, write_atomically

_TITLE_ROWS = 50
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "missing", "?", ".", "-", "--", "—"}
    | {"#n/a", "#na", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"}
)
"""How people, R, pandas, databases and spreadsheets spell a missing value, as `key_of` gives it."""

_NUMBER = re.compile(r"[+−-]?[.,]?\d[\d.,]*(e[+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*(?:(?!\1)[.,]\d+)?")
_SPACES = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")


class TableWarning(UserWarning):
    """A table was read, but part of it was left out or looks unintended."""


class _Reading(NamedTuple):
    """One way to read a file: a sheet of a workbook, or a text split at one separator."""

    rows: Iterator[Sequence[Any]]
    sheet: str | None = None
    separator: str | None = None
    text: str = ""


class Sheet:
    """The rows below a header, by their number in the file.

    The header is the row that names one of `anchors`, in any letter case. Rows above it, empty rows,
    and a first column with no name (an index) are left out. Of a workbook's visible sheets that
    have such a header, the active one is read, or else the first.

    Attributes:
        anchor: The one that was found.
    """

    def __init__(self, path: PathLike, *anchors: str) -> None:
        grid, start, self._separator = _grid(Path(path), anchors)
        self.path = path
        self.header = ["" if cell is None else str(cell).strip() for cell in grid[start]]
        self._keys = keys = [key_of(name) for name in self.header]
        self.anchor = self.first_of(*anchors)
        if _is_only_data([key for key in keys if key]):
            raise InputError(
                f"{path} seems to lack a header: row {start + 1} holds only numbers. Add a row of "
                "names, with a letter in at least one."
            )
        below = enumerate(grid[start + 1 :], start + 2)
        self._rows = {number: row for number, row in below if any(map(key_of, row))}
        if not self._rows:
            raise InputError(f"{path} has no row below its header.")
        for number, row in self._rows.items():
            for at, cell in enumerate(row[1:], 1):
                if (at >= len(keys) or not keys[at]) and key_of(cell):
                    raise InputError(
                        f"{path}, row {number}: {cell!r} is in column {at + 1}, which has no name."
                    )

    def has(self, name: str) -> bool:
        return key_of(name) in self._keys

    def first_of(self, *names: str) -> str:
        """The first of the names that a column has."""
        for name in filter(self.has, names):
            return name
        raise _no_column(self.path, names[0], self.header)

    def column(self, name: str, missing: Container[str] = ("",)) -> dict[int, Any]:
        key = key_of(self.first_of(name))
        if self._keys.count(key) > 1:
            raise InputError(f"{self.path} has two columns named {name!r}. Rename one.")
        at = self._keys.index(key)
        cells = {number: row[at] if at < len(row) else None for number, row in self._rows.items()}
        for number, cell in cells.items():
            if missing and key_of(cell) in missing:
                raise InputError(
                    f"{self.path}, row {number}, column {name!r}: the value is missing. Fill it in or "
                    "drop the row."
                )
        return cells

    def numbers(self, names: Iterable[str]) -> pd.DataFrame:
        columns = {name: self.column(name, MISSING) for name in names}
        return _numbers(columns, self.path, self._separator)


def key_of(cell: Any) -> str:
    return "" if cell is None else " ".join(normalize("NFKC", str(cell)).casefold().split())


def _grid(path: Path, names: Sequence[str]) -> tuple[list[list[Any]], int, str | None]:
    """The cells, the position of the header among the rows, and the separator if it is text."""
    found: list[tuple[int, list[list[Any]], _Reading]] = []
    seen: list[Any] = []
    for reading in _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _splits(path):
        top = [list(row) for row in islice(reading.rows, _TITLE_ROWS)]
        seen = max([seen, *top], key=_width)
        if (at := _header_among(top, {*map(key_of, names)})) is not None:
            found.append((at, top, reading))
    if not found:
        raise _no_column(path, names[0], [str(cell).strip() for cell in seen if key_of(cell)])
    start, grid, reading = found[0]
    if reading.sheet is None:
        start, grid, reading = max(found, key=lambda one: _width(one[1][one[0]]))
    elif len(found) > 1:
        warnings.warn(
            f"{path} has several sheets with the column {names[0]!r}, and only {reading.sheet!r} "
            "is read. To use another, save the workbook with that sheet open.",
            TableWarning,
            stacklevel=2,
        )
    cells = 0
    for row in reading.rows:
        grid.append(list(row))
        if (cells := cells + len(row)) > limits.TABLE_CELLS:
            raise LimitError(f"{path} has more than the limit of {limits.TABLE_CELLS:,} cells.")
    if reading.separator and '"' in reading.text:
        _require_closed_quotes(path, grid, _width(grid[start]), reading.separator, reading.text)
    return grid, start, reading.separator


def _is_only_data(names: list[str]) -> bool:
    """Whether they are all numbers, other than those of the columns as pandas or R count them."""
    counted = ([*map(str, range(first, first + len(names)))] for first in (0, 1))
    return all(map(_NUMBER.fullmatch, names)) and names not in counted


def _width(row: Sequence[Any]) -> int:
    return max((at for at, cell in enumerate(row, 1) if key_of(cell)), default=0)


def _header_among(top: list[list[Any]], names: set[str]) -> int | None:
    """The first of the widest rows that hold one of the names, and not as a value."""
    rows = {at: [*map(key_of, row)] for at, row in enumerate(top) if _width(row)}
    numeric = {
        at: {column for column, cell in enumerate(row) if _NUMBER.fullmatch(cell)}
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
        has_number = any(_NUMBER.fullmatch(key_of(piece)) for piece in pieces)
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


def _splits(path: Path) -> Iterator[_Reading]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that qhw does not read. Save it as .xlsx or CSV.")
    text = read_text(path)

    def rows(delimiter: str) -> Iterator[Sequence[str]]:
        try:
            yield from csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(
                f'{path} is not a table, or a quote (") in it is not closed: {error}.'
            ) from error

    return (_Reading(rows(mark), separator=mark, text=text) for mark in "\t;,|")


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
    return [_Reading(rows(sheet), sheet.title) for sheet in visible]


def _numbers(
    columns: dict[str, dict[int, Any]], path: PathLike, separator: str | None
) -> pd.DataFrame:
    """The decimal mark is the one that some value proves; 1,234 or 1.234 alone proves nothing."""
    texts = {
        cell: _SPACES.sub("", cell.strip().replace("−", "-"))
        for cells in columns.values()
        for cell in cells.values()
        if isinstance(cell, str)
    }
    proofs = {
        max(".,", key=text.rfind): text
        for text in texts.values()
        if re.fullmatch(r"[+-]?[\d.,]*[.,]\d+([eE][+-]?\d+)?", text)
        and (not _GROUPED.fullmatch(text) or {".", ","} <= set(text))
    }
    for text in texts.values():  # a mark that comes twice is for thousands
        for thousands, decimal in (".,", ",."):
            if text.count(thousands) > 1 and _GROUPED.fullmatch(text):
                proofs.setdefault(decimal, text)
    if len(proofs) > 1:
        raise InputError(
            f"{path} mixes decimal marks, as in {' and '.join(proofs.values())}. Use one."
        )
    mark = next(iter(proofs), None)

    def has_plain_whole_numbers(name: str) -> bool:
        return any(texts.get(cell, "").isdigit() for cell in columns[name].values())

    with_whole = {name for name in columns if mark is None and has_plain_whole_numbers(name)}

    def is_doubtful(text: str, name: str) -> bool:
        """Between commas a point is decimal, unless it stands as 1.200 does beside 950."""
        if mark is not None or not _GROUPED.fullmatch(text):
            return False
        return "," in text or separator != "," or (text.endswith("0") and name in with_whole)

    def number(cell: Any, row: int, name: str) -> float:
        fix = "is not a number. Correct it, or ignore the column"
        if isinstance(cell, str):
            cell = texts[cell]
            if is_doubtful(cell, name):
                fix = (
                    f"{cell} may be a decimal or thousands. Write thousands without a mark, or give "
                    "one decimal a fourth place"
                )
                cell = ""
            elif _GROUPED.fullmatch(cell):
                cell = cell.replace("." if mark == "," else ",", "")
            cell = {"true": 1, "false": 0}.get(
                cell.lower(), cell.replace(",", ".") if mark == "," else cell
            )
        try:
            if math.isfinite(value := float(cell)):
                return value
        except (TypeError, ValueError, OverflowError):
            pass
        shown = f"{columns[name][row]!r} " * fix.startswith("is")
        raise InputError(f"{path}, row {row}, column {name!r}: {shown}{fix}.")

    return pd.DataFrame(
        {n: {row: number(c, row, n) for row, c in cells.items()} for n, cells in columns.items()}
    )


def _no_column(path: PathLike, name: str, header: list[str]) -> InputError:
    nearest = get_close_matches(name, header, n=1)
    if any(_NUMBER.fullmatch(key_of(cell)) for cell in header):
        return InputError(
            f"{path} has no column {name!r}, and may lack a header: its first full row is "
            f"{', '.join(header):.200}. Name a column, or add a row of names."
        )
    hint = (
        f"Did you mean {nearest[0]!r}?"
        if nearest
        else f"Its header seems to be: {', '.join(header):.200}"
    )
    return InputError(f"{path} has no column {name!r}. {hint}")


def write_csv(path: PathLike, table: pd.DataFrame) -> None:
    write_atomically(path, csv_text(table))


def csv_text(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a quote in front."""

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and re.match(r"[=+\-@\t\r]", cell)
        return (
            f"'{cell}"
            if is_formula and not re.fullmatch(r"[+-]?[\d.]+( ± [\d.]+)?", cell)
            else cell
        )

    safe = table.map(inert).rename(columns=inert)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")
