"""Which of a table's columns are features: not IDs, and not free text."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

MOST_CATEGORIES = 20
"""Of a column, that each get a feature of their own."""

_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid|identifier)|id[\W_].*)|.*[a-z](Id|ID)")
_COUNTER = re.compile(
    r"(?i)unnamed: \d+|#|index|idx|row(id|names)?|serial|sample|record|case|subject|patient"
    r"|(.*[\W_])?(no|nr|num|number)\.?"
)
_PANDAS_INDEX = "Unnamed: 0"  # of a table that was saved, read and saved again
_FIRST_WITHOUT_A_HEADER = "column 1"
_FEWEST_COUNTED_ROWS, _LEAST_CODE = 8, 10_000


def label_text(cell: Any) -> str:
    """1 and 1.0 are one class."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", normalize("NFC", str(cell)).strip("\0 \t\xa0"))


def as_words(column: pd.Series) -> pd.Series:
    """Each cell as its `label_text`, and None for a gap."""
    codes, distinct = pd.factorize(column.to_numpy(object))
    texts = np.array([*(label_text(cell) or None for cell in distinct), None], object)
    return pd.Series(texts[codes], column.index, object, column.name)


def why_left_out(column: pd.Series) -> str | None:
    """In a table that is sorted by class, an ID gives the class away."""
    filled, name = column.dropna(), str(column.name)
    if filled.empty:
        return "is empty"
    if _varies_as_an_id(filled):
        is_counter = name == _FIRST_WITHOUT_A_HEADER or bool(_COUNTER.fullmatch(name))
        is_code = is_numeric_dtype(filled) and filled.min() >= _LEAST_CODE
        is_code = is_code and filled.nunique() > 0.9 * len(filled)
        if name == _PANDAS_INDEX or _ID.fullmatch(name):
            return "is an ID"
        is_counter = is_counter or (name[-2:].lower() == "id" and looks_like_id(filled))
        if is_counter and (_counts_rows(filled) or is_code):
            return "is an ID"
    if is_numeric_dtype(filled):
        return None
    most = min(0.75 * len(filled), max(MOST_CATEGORIES, len(filled) / 4))
    return "is free text" if filled.nunique() > max(most, 3) else None


def looks_like_id(column: pd.Series) -> bool:
    filled = column.dropna()
    counts_rows = len(filled) >= _FEWEST_COUNTED_ROWS and _counts_rows(filled)
    return _varies_as_an_id(filled) and bool(counts_rows or _COUNTER.fullmatch(str(column.name)))


def _varies_as_an_id(filled: pd.Series) -> bool:
    return filled.nunique() > len(filled) / 2 and not _has_fractions(filled)


def _has_fractions(filled: pd.Series) -> bool:
    return is_numeric_dtype(filled) and bool((filled.to_numpy(float) % 1).any())


def _counts_rows(filled: pd.Series) -> bool:
    if not is_numeric_dtype(filled) or not filled.is_unique:
        return False
    return bool(np.ptp(filled.to_numpy(float)) == len(filled) - 1)
