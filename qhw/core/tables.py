"""Tables as people save them: CSV with any usual separator, TSV or xlsx."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Container, Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.files import PathLike, read_text, write_atomically

_TITLE_ROWS = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*(?:(?!\1)[.,]\d+)?")
_SPACES = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")


class Sheet:
    """The rows below a header, by their number in the file.

    The header is the row that names one of `anchors`, in any letter case. Rows above it, empty rows,
    and a first column with no name (an index) are left out.

    Attributes:
        anchor: The one that was found.
    """

    def __init__(self, path: PathLike, *anchors: str) -> None:
        grid, start = _grid(Path(path), anchors)
        self.path = path
        self.header = ["" if cell is None else str(cell).strip() for cell in grid[start]]
        self._keys = keys = [key_of(name) for name in self.header]
        self.anchor = self.first_of(*anchors)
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
            if key_of(cell) in missing:
                raise InputError(
                    f"{self.path}, row {number}, column {name!r}: the value is missing. Fill it in or "
                    "drop the row."
                )
        return cells

    def numbers(self, names: Iterable[str]) -> pd.DataFrame:
        return _numbers({name: self.column(name, _MISSING) for name in names}, self.path)


def key_of(cell: Any) -> str:
    return "" if cell is None else " ".join(normalize("NFKC", str(cell)).casefold().split())


def _grid(path: Path, names: Sequence[str]) -> tuple[list[list[Any]], int]:
    """The cells, and the position of the header among the rows."""
    best: tuple[int, list[list[Any]], Iterator[Sequence[Any]]] | None = None
    seen: list[str] = []
    for rows in _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _splits(path):
        top = [list(row) for _, row in zip(range(_TITLE_ROWS), rows, strict=False)]
        filled = [[str(cell).strip() for cell in row if key_of(cell)] for row in top]
        seen = max([seen, *filled], key=len)
        headers = (
            at for at, row in enumerate(filled) if {*map(key_of, names)} & {*map(key_of, row)}
        )
        at = max(headers, key=lambda at: len(filled[at]), default=None)
        if at is not None and (
            best is None or len(filled[at]) > sum(map(bool, map(key_of, best[1][best[0]])))
        ):
            best = at, top, rows
    if best is None:
        raise _no_column(path, names[0], seen)
    start, grid, rest = best
    cells = 0
    for row in rest:
        grid.append(list(row))
        if (cells := cells + len(row)) > limits.TABLE_CELLS:
            raise LimitError(f"{path} has more than the limit of {limits.TABLE_CELLS:,} cells.")
    return grid, start


def _splits(path: Path) -> Iterator[Iterator[Sequence[str]]]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that qhw does not read. Save it as .xlsx or CSV.")
    text = read_text(path)

    def rows(delimiter: str) -> Iterator[Sequence[str]]:
        try:
            yield from csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}.") from error

    return map(rows, "\t;,|")


def _sheets(path: Path) -> Iterator[Iterator[Sequence[Any]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole .xlsx file"
        raise InputError(f"Cannot read {path}: {cause}.") from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        yield sheet.iter_rows(values_only=True)


def _numbers(columns: dict[str, dict[int, Any]], path: PathLike) -> pd.DataFrame:
    """The decimal mark is the one that some value proves; 1,234 alone proves nothing."""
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
    if len(proofs) > 1:
        raise InputError(
            f"{path} mixes decimal marks, as in {' and '.join(proofs.values())}. Use one."
        )
    mark = next(iter(proofs), None)

    def number(cell: Any, row: int, name: str) -> float:
        fix = "is not a number. Correct it, or ignore the column"
        if isinstance(cell, str):
            cell = texts[cell]
            if "," in cell and mark is None and _GROUPED.fullmatch(cell):
                cell, fix = "", f"{cell} may be a decimal or thousands. Write numbers with a point"
            elif _GROUPED.fullmatch(cell):
                cell = cell.replace("." if mark == "," else ",", "")
            cell = {"true": 1, "false": 0}.get(
                cell.lower(), cell.replace(",", ".") if mark == "," else cell
            )
        try:
            if math.isfinite(value := float(cell)):
                return value
        except (TypeError, ValueError):
            pass
        shown = f"{columns[name][row]!r} " * fix.startswith("is")
        raise InputError(f"{path}, row {row}, column {name!r}: {shown}{fix}.")

    return pd.DataFrame(
        {n: {row: number(c, row, n) for row, c in cells.items()} for n, cells in columns.items()}
    )


def _no_column(path: PathLike, name: str, header: list[str]) -> InputError:
    nearest = get_close_matches(name, header, n=1)
    hint = (
        f"Did you mean {nearest[0]!r}?"
        if nearest
        else f"Its header seems to be: {', '.join(header):.200}"
    )
    return InputError(f"{path} has no column {name!r}. {hint}")


def write_csv(path: PathLike, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a quote in front."""

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and re.match(r"[=+\-@\t\r]", cell)
        return (
            f"'{cell}"
            if is_formula and not re.fullmatch(r"[+-]?[\d.]+( ± [\d.]+)?", cell)
            else cell
        )

    safe = table.map(inert).rename(columns=inert)
    write_atomically(path, safe.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
