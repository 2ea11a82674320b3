"""A user's table of features and labels, from CSV, TSV or xlsx."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.files import PathLike, read_text

_TITLE_ROWS = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*(?:(?!\1)[.,]\d+)?")
_SPACES = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")


def read_table(
    path: PathLike,
    label: str | None = None,
    *,
    features: Sequence[str] | None = None,
    ignore: Iterable[str] = (),
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The features as numbers and the labels as text, both indexed by their row in the file.

    The header is the first row that names the label, or the first feature, in any letter case. Rows
    above it, empty rows, and a first column with no name (an index) are left out.

    Args:
        features: The columns to take. By default, all but the label and those in `ignore`.
    """
    wanted = [*([label] if label is not None else []), *(features or ())]
    if not wanted:
        raise InputError("Name the column of labels.")
    grid, start = _grid(Path(path), wanted[0])
    header = ["" if cell is None else str(cell).strip() for cell in grid[start]]
    keys = [_key(name) for name in header]
    for name in [*wanted, *ignore]:
        if _key(name) not in keys:
            raise _no_column(path, name, header)
    if features is None:
        skipped = {"", *map(_key, [*wanted, *ignore])}
        features = [name for name in header if _key(name) not in skipped]
    for name in [*wanted, *features]:
        if keys.count(_key(name)) > 1:
            raise InputError(f"{path} has two columns named {name!r}. Rename one.")
    rows = {n: row for n, row in enumerate(grid[start + 1 :], start + 2) if any(map(_key, row))}
    for number, row in rows.items():
        for at, cell in enumerate(row[1:], 1):
            if (at >= len(keys) or not keys[at]) and _key(cell):
                raise InputError(
                    f"{path}, row {number}: {cell!r} is in column {at + 1}, which has no name."
                )
    if not rows or not features:
        raise InputError(
            f"{path} has no {'column of features' if rows else 'row below its header'}."
        )

    def column(name: str) -> dict[int, Any]:
        at = keys.index(_key(name))
        cells = {number: row[at] if at < len(row) else None for number, row in rows.items()}
        for number, cell in cells.items():
            if _key(cell) in (_MISSING if name != label else ("",)):
                raise InputError(
                    f"{path}, row {number}, column {name!r}: the value is missing. "
                    "Fill it in or drop the row."
                )
        return cells

    numbers = _numbers({name: column(name) for name in features}, path)
    return numbers, None if label is None else _labels(column(label), label, path)


def _key(cell: Any) -> str:
    return "" if cell is None else " ".join(str(cell).casefold().split())


def _grid(path: Path, name: str) -> tuple[list[list[Any]], int]:
    """The cells, and the position of the header among the rows."""
    best: tuple[int, list[list[Any]], Iterator[Sequence[Any]]] | None = None
    seen: list[str] = []
    for rows in _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _splits(path):
        top = [list(row) for _, row in zip(range(_TITLE_ROWS), rows, strict=False)]
        filled = [[str(cell).strip() for cell in row if _key(cell)] for row in top]
        seen = max([seen, *filled], key=len)
        headers = (at for at, row in enumerate(filled) if _key(name) in map(_key, row))
        at = max(headers, key=lambda at: len(filled[at]), default=None)
        if at is not None and (
            best is None or len(filled[at]) > sum(map(bool, map(_key, best[1][best[0]])))
        ):
            best = at, top, rows
    if best is None:
        raise _no_column(path, name, seen)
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


def _labels(cells: dict[int, Any], name: str, path: PathLike) -> pd.Series:
    spellings: dict[str, str] = {}
    labels = {
        row: re.sub(r"^(-?\d+)[.,]0+$", r"\1", str(cell).strip()) for row, cell in cells.items()
    }
    for row, text in labels.items():
        if (first := spellings.setdefault(_key(text), text)) != text:
            raise InputError(
                f"{path}, row {row}, column {name!r}: {text!r} is also spelled {first!r}. Use one."
            )
    return pd.Series(labels, name=name, dtype=object)


def _no_column(path: PathLike, name: str, header: list[str]) -> InputError:
    nearest = get_close_matches(name, header, n=1)
    hint = (
        f"Did you mean {nearest[0]!r}?"
        if nearest
        else f"Its header seems to be: {', '.join(header):.200}"
    )
    return InputError(f"{path} has no column {name!r}. {hint}")
