"""Tables as people save them: CSV with any usual separator, TSV or xlsx."""

import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from qhw.core.errors import InputError
from qhw.core.files import PathLike, write_atomically
from qhw.core.table_cells import MISSING, as_numbers, key_of
from qhw.core.table_files import TableWarning, no_column, place_of, read_grid

__all__ = ["MISSING", "Sheet", "TableWarning", "csv_text", "key_of", "write_csv"]


class Sheet:
    """The rows below a header, by their number in the file.

    The header is the row that names one of `anchors`, in any letter case. Rows above it, empty rows,
    and a first column with no name (an index) are left out. Of a workbook's visible sheets that
    have such a header, the active one is read, or else the first. A column can also be named by
    its place, as "3" or "last", and with such an anchor the file needs no header.

    Attributes:
        anchor: The one that was found.
    """

    def __init__(self, path: PathLike, *anchors: str) -> None:
        self.header, self._rows, self.separator, self.has_header = read_grid(Path(path), anchors)
        self.path = path
        self._keys = keys = [key_of(name) for name in self.header]
        self.anchor = self.first_of(*anchors)
        if not self._rows:
            raise InputError(f"{path} has no row below its header.")
        nameless = [at for at, key in enumerate(keys) if at and not key]
        for number, row in self._rows.items():
            for at in (*nameless, *range(len(keys), len(row))):
                if at < len(row) and key_of(row[at]):
                    raise InputError(
                        f"{path}, row {number}: {row[at]!r} is in column {at + 1}, which has no name."
                    )

    def has(self, name: str) -> bool:
        return self._index(name) is not None

    def first_of(self, *names: str) -> str:
        """The first of the names that a column has."""
        for name in filter(self.has, names):
            return name
        if not self.has_header:
            raise InputError(
                f"{self.path} has no column {names[0]!r}. It has no header, so its columns are "
                f"numbered from 1 to {len(self.header)}."
            )
        raise no_column(self.path, names[0], self.header)

    def name_of(self, name: str) -> str:
        """As the header spells it."""
        return self.header[self._only_index(name)]

    def column(self, name: str, missing: Container[str] = ("",)) -> dict[int, Any]:
        at = self._only_index(name)
        cells = {number: row[at] if at < len(row) else None for number, row in self._rows.items()}
        for number, cell in cells.items() if missing else ():
            if key_of(cell) in missing:
                raise self._missing(number, name)
        return cells

    def with_gaps(self, name: str) -> pd.Series:
        """None stands for a missing value. A line that ends too soon may have lost a separator."""
        cells = pd.Series(self.column(name, ()), name=name, dtype=object)
        for number in cells.index[cells.isna()] if self.separator else ():
            raise self._missing(number, name)
        keys = {cell: key_of(cell) for cell in cells.unique()}
        missing = MISSING - {"-"} if "+" in keys.values() else MISSING
        return cells.where(~cells.isin([cell for cell in keys if keys[cell] in missing]), None)

    def numbers(self, names: Iterable[str]) -> pd.DataFrame:
        cells = pd.DataFrame({name: self.column(name, MISSING) for name in names}, dtype=object)
        return as_numbers(cells, self.path, self.separator)

    def _index(self, name: str) -> int | None:
        if key_of(name) in self._keys:
            return self._keys.index(key_of(name))
        named = [at for at, key in enumerate(self._keys) if key or not at]
        place = place_of(name)
        return named[place] if place is not None and -len(named) <= place < len(named) else None

    def _only_index(self, name: str) -> int:
        at = self._index(self.first_of(name))
        assert at is not None
        if self._keys.count(self._keys[at]) > 1:
            raise InputError(f"{self.path} has two columns named {self.header[at]!r}. Rename one.")
        return at

    def _missing(self, number: int, name: str) -> InputError:
        return InputError(
            f"{self.path}, row {number}, column {name!r}: the value is missing. Fill it in or drop "
            "the row."
        )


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
