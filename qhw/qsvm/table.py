"""A user's table of features and labels."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.tables import MISSING, Sheet, TableWarning, key_of

_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid|identifier)|id[\W_].*)|.*[a-z](Id|ID)")
_COUNTER = re.compile(
    r"(?i)unnamed: \d+|#|index|idx|row(id|names)?|serial|sample|record|case|subject|patient"
    r"|(.*[\W_])?(no|nr|num|number)\.?"
)
_PANDAS_INDEX = "Unnamed: 0"  # of a table that was saved, read and saved again
_FEWEST_COUNTED_ROWS = 8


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
        features: The columns to take. By default, all but the label, those in `ignore`, and IDs,
            which a `TableWarning` names.
    """
    features = None if features is None else list(features)
    if label is None and not features:
        raise InputError("Name the column of labels.")
    sheet = Sheet(path, *([label] if label is not None else features or ()))
    ignored = [sheet.first_of(name) for name in ([ignore] if isinstance(ignore, str) else ignore)]
    if label is not None and key_of(label) in map(key_of, ignored):
        raise InputError(f"{label!r} is the column of labels, so it cannot be ignored.")
    skipped = {"", key_of(label), *map(key_of, ignored)}
    if features is None:
        named = (name for name in sheet.header if key_of(name) not in skipped)
        features = [name for name in named if not _is_id(sheet, name)]
    for name in features:
        if key_of(name) in skipped:
            raise InputError(f"{name!r} is a feature, so it can be neither the label nor ignored.")
    if not features:
        raise InputError(f"{path} has no column of features.")
    return sheet.numbers(features), None if label is None else _labels(sheet, label)


def label_text(cell: Any) -> str:
    """1 and 1.0 are one class."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", normalize("NFC", str(cell)).strip("\0 \t\xa0"))


def spelled_as(labels: pd.Series, classes: np.ndarray) -> np.ndarray:
    """A table's labels as the text of a model's classes, whatever their letter case or a final .0."""
    exact = {label_text(name): str(name) for name in classes}
    loose = {key_of(text): name for text, name in exact.items()}
    found = np.array([exact.get(text, loose.get(key_of(text), text)) for text in labels])
    if foreign := sorted(set(found.tolist()) - set(exact.values())):
        warnings.warn(
            f"The model has no class {foreign[0]!r}, so those rows count as wrong. It knows: "
            f"{', '.join(exact):.200}.",
            TableWarning,
            stacklevel=2,
        )
    return found


def _is_id(sheet: Sheet, name: str) -> bool:
    """In a table that is sorted by class, an ID gives the class away. Warns of doubtful ones too."""
    cells = list(sheet.column(name, ()).values())
    if len(set(cells)) <= len(cells) / 2:
        return False
    if any(re.fullmatch(r"-?\d*[.,]\d+", label_text(cell)) for cell in cells):
        return False
    cells = [label_text(cell) for cell in cells]
    whole = sorted({int(cell) for cell in cells if re.fullmatch(r"\d{1,18}", cell)})
    counts_rows = len(whole) == len(cells) and whole[-1] - whole[0] == len(cells) - 1
    if is_id := bool(
        name == _PANDAS_INDEX or _ID.fullmatch(name) or (_COUNTER.fullmatch(name) and counts_rows)
    ):
        advice = "is an ID, and is left out. If it is a feature, rename it"
    elif _COUNTER.fullmatch(name) or (counts_rows and len(cells) >= _FEWEST_COUNTED_ROWS):
        advice = "looks like an ID, but is used as a feature. If it is an ID, ignore it"
    else:
        return False
    warnings.warn(f"{sheet.path}: the column {name!r} {advice}.", TableWarning, stacklevel=4)
    return is_id


def _labels(sheet: Sheet, name: str) -> pd.Series:
    signs = "+" in map(key_of, sheet.column(name, ()).values())  # then "-" is a class
    cells, path = sheet.column(name, MISSING - {"-"} if signs else MISSING), sheet.path
    spellings: dict[str, str] = {}
    labels = {row: label_text(cell) for row, cell in cells.items()}
    for row, text in labels.items():
        if (first := spellings.setdefault(key_of(text), text)) != text:
            raise InputError(
                f"{path}, row {row}, column {name!r}: {text!r} is also spelled {first!r}. Use one."
            )
    return pd.Series(labels, name=name, dtype=object)
