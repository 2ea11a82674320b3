"""A user's table of features and labels."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import pandas as pd

from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.tables import Sheet, key_of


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
    if label is None and not features:
        raise InputError("Name the column of labels.")
    sheet = Sheet(path, *([label] if label is not None else features or ()))
    if features is None:
        skipped = {"", *(key_of(sheet.first_of(name)) for name in [sheet.anchor, *ignore])}
        features = [name for name in sheet.header if key_of(name) not in skipped]
    if not features:
        raise InputError(f"{path} has no column of features.")
    return sheet.numbers(features), None if label is None else _labels(
        sheet.column(label), label, path
    )


def _labels(cells: dict[int, Any], name: str, path: PathLike) -> pd.Series:
    spellings: dict[str, str] = {}
    labels = {
        row: re.sub(r"^(-?\d+)[.,]0+$", r"\1", normalize("NFC", str(cell)).strip("\0 \t\xa0"))
        for row, cell in cells.items()
    }
    for row, text in labels.items():
        if (first := spellings.setdefault(key_of(text), text)) != text:
            raise InputError(
                f"{path}, row {row}, column {name!r}: {text!r} is also spelled {first!r}. Use one."
            )
    return pd.Series(labels, name=name, dtype=object)
