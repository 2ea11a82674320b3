"""What a table's cell says: nothing, a number in any usual spelling, or a word."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from qhw.core.errors import InputError
from qhw.core.files import PathLike

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", "missing", "?", ".", "-", "--", "—"}
    | {"#n/a", "#na", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"}
)
"""How people, R, pandas, databases and spreadsheets spell a missing value, as `key_of` gives it."""

_GROUPED = r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?"
_NUMBER = re.compile(rf"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|{_GROUPED}")
_SPACES = re.compile(r"(?<=\d)[ '’](?=\d{3}(\D|$))")
_TRUTH = {"true": "1", "false": "0"}


def key_of(cell: Any) -> str:
    return "" if cell is None else " ".join(normalize("NFKC", str(cell)).casefold().split())


def number_text(cell: Any) -> str | None:
    """Without the spaces between its thousands; None if it is no number."""
    text = _SPACES.sub("", key_of(cell).replace("−", "-"))
    return text if _NUMBER.fullmatch(text) else _TRUTH.get(text)


def as_numbers(cells: pd.DataFrame, path: PathLike, separator: str | None) -> pd.DataFrame:
    """None becomes NaN. The decimal mark is the one that some value proves; 1,234 proves nothing."""
    flat = cells.to_numpy(object).ravel()
    codes, distinct = pd.factorize(flat)
    texts = pd.Series([number_text(cell) or "" for cell in distinct], dtype=object)
    typed = np.array([isinstance(cell, str) for cell in distinct], bool)  # not a workbook's number
    grouped = typed & _matching(texts, _GROUPED)
    mark = _decimal_mark(texts[typed], grouped[typed], path)

    def of_cells(flags: np.ndarray) -> np.ndarray:
        return np.append(flags, False)[codes].reshape(cells.shape)

    def refuse(wrong: np.ndarray, why: str) -> None:
        for column, row in np.argwhere(wrong.T)[:1]:
            place = f"{path}, row {cells.index[row]}, column {cells.columns[column]!r}"
            raise InputError(f"{place}: {why.format(cells.iat[row, column])}.")

    if mark is None and grouped.any():
        # Between commas a point is decimal, unless it stands as 1.200 does beside 950.
        beside_whole = of_cells(typed & _matching(texts, r"\d+")).any(axis=0)
        doubtful = of_cells(grouped & (_matching(texts, ".*,.*") | (separator != ",")))
        refuse(
            doubtful | (of_cells(grouped & _matching(texts, ".*0")) & beside_whole),
            "{} may be a decimal or thousands. Write thousands without a mark, or give one decimal "
            "a fourth place",
        )
    texts[grouped] = texts[grouped].str.replace("." if mark == "," else ",", "")
    values = texts.str.replace(",", ".").replace("", "nan").to_numpy().astype(float)
    refuse(of_cells(~np.isfinite(values)), "{!r} is not a number. Correct it, or ignore the column")
    found = np.append(values, np.nan)[codes].reshape(cells.shape)
    return pd.DataFrame(found, cells.index, cells.columns)


def _decimal_mark(texts: pd.Series, grouped: np.ndarray, path: PathLike) -> str | None:
    proofs = {}
    for mark, other in (".,", ",."):
        after_thousands = rf".*[{other}].*[{mark}]\d+|.*[{other}]\d+[{other}]\d+"
        alone = ~grouped & _matching(texts, rf"[+-]?\d*[{mark}]\d+(e.*)?")
        proven = pd.concat(
            [texts[alone], texts[grouped][_matching(texts[grouped], after_thousands)]]
        )
        if len(proven):
            proofs[mark] = proven.iloc[0]
    if len(proofs) > 1:
        raise InputError(
            f"{path} mixes decimal marks, as in {' and '.join(proofs.values())}. Use one."
        )
    return next(iter(proofs), None)


def _matching(texts: pd.Series, pattern: str) -> np.ndarray:
    return texts.str.fullmatch(pattern).to_numpy(bool)
